"""Open the service's database, and make the tables that it lacks."""

from pathlib import Path

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from acegit.errors import UsageError
from acegit.serve import episodes, experiments
from acegit.serve.database import Busy
from acegit.service import pull_request
from acegit.service.postgres import Postgres
from acegit.service.sqlite import Sqlite

TABLES = (*episodes.TABLES, *experiments.TABLES, *pull_request.TABLES)


def open_database(given: str | None, folder: Path, default: Path) -> Postgres | Sqlite:
    """Open a Postgres URL, or a SQLite file whose path starts at `folder`."""
    database: Postgres | Sqlite
    if not given:
        database = Sqlite(default)
    elif given.startswith(("postgresql://", "postgres://")):
        database = Postgres(given)
    elif "://" in given:
        raise UsageError("--database takes postgresql://..., or the path of a SQLite file")
    else:
        database = Sqlite(folder / Path(given).expanduser())
    # Postgres fails one of two instances that make the same table at once.
    for attempt in Retrying(retry=retry_if_exception_type(Busy), wait=wait_fixed(0.1)):
        with attempt, database.exclusive("tables"):
            for statement in TABLES:
                with database.transaction() as db:
                    db.execute(statement)
    return database
