"""The files that a report is made of: ours, and plotly.js from the `plotly` package."""

from importlib.resources import files
from importlib.util import find_spec

from acegit.rules.report import Assets
from acegit.values.errors import AcegitError


def load_assets() -> Assets:
    if find_spec("plotly") is None:
        raise AcegitError(
            "the report needs plotly: in acegit's source folder, run `pip install '.[report]'`"
        )
    ours = files("acegit") / "assets" / "report"
    paths = [ours / name for name in ("page.html.j2", "style.css", "script.js")]
    paths.append(files("plotly") / "package_data" / "plotly.min.js")
    return Assets(*(path.read_text(encoding="utf-8") for path in paths))
