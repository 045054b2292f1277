"""`acegit serve`."""

import logging
import os
from dataclasses import replace
from importlib.util import find_spec

import click

from acegit.cli.common import CliContext, note, pass_cli
from acegit.cli.options import command_with
from acegit.errors import AcegitError
from acegit.models.options import ModelOptions
from acegit.service.options import ServeOptions


@command_with("serve", options=ServeOptions, models=ModelOptions)
@pass_cli
def command(cli: CliContext, options: ServeOptions, models: ModelOptions) -> None:
    """Serve the playbooks over HTTP, and learn from the feedback that comes back.

    Requests must carry the token in ACEGIT_TOKEN. The service follows the remote by itself, and
    keeps what it learns in one pull request for each playbook.
    """
    token = os.environ.get("ACEGIT_TOKEN", "").strip()
    if not token:
        raise click.UsageError(
            "the service needs a token: export ACEGIT_TOKEN=$(openssl rand -hex 16)"
        )
    if not all(map(find_spec, ("fastapi", "prometheus_client", "psycopg_pool"))):
        raise AcegitError(
            'this command needs a web server: in acegit\'s source folder, pip install ".[serve]"'
        )
    from acegit.service.app import build, listen, server_of
    from acegit.service.service import LOG, Service

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    LOG.setLevel(logging.INFO)
    options = replace(options, database=options.database or os.environ.get("ACEGIT_DATABASE"))
    service = Service(cli.directory, cli.playbook, options, models)
    app = build(service, token)
    with listen(options.host, options.port) as socket:
        for name, served in service.playbooks.items():
            note(f"Serving {name} at {served.offer.book.commit[:12]}.")
        note(f"Listening on {options.host}, port {options.port}. The API is described at /docs.")
        server_of(app).run([socket])
