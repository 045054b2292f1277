"""The option that names a service."""

import click


def _checked(ctx: click.Context, _: click.Parameter, url: str | None) -> str | None:
    if url and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("it must begin with https:// or http://")
    return url or None


url_option = click.option(
    "--url",
    envvar="ACEGIT_URL",
    callback=_checked,
    metavar="URL",
    help="The service that serves the playbook.  [default: ACEGIT_URL, or `Live` on this clone]",
)
