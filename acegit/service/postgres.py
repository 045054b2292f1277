"""The database that several instances share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from acegit.serve.database import Busy, Connection, Cursor, DatabaseError
from acegit.text import one_line

_CONNECTIONS = 20
_SECONDS_TO_CONNECT = 5


class _Connection:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Cursor:
        return self._connection.execute(sql.replace("?", "%s").encode(), values)


class Postgres:
    def __init__(self, url: str) -> None:
        # Once without the pool, which would hide the cause behind a time-out.
        try:
            psycopg.connect(url, connect_timeout=_SECONDS_TO_CONNECT).close()
        except psycopg.ProgrammingError:
            # Its message repeats the address, with the password.
            raise DatabaseError("the database's address is not a valid postgresql:// URL") from None
        except psycopg.Error as error:
            raise _unusable(error) from None
        self._url = url
        self._pool = ConnectionPool(
            url,
            kwargs={"connect_timeout": _SECONDS_TO_CONNECT},
            min_size=2,
            max_size=_CONNECTIONS,
            timeout=_SECONDS_TO_CONNECT,
            # The pool doubles its wait after each failure, and starts afresh after this long.
            reconnect_timeout=_SECONDS_TO_CONNECT,
            open=True,
        )

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._pool.connection() as connection:
                yield _Connection(connection)
        except psycopg.Error as error:
            # After a restart of the server, the pool's other connections are dead too.
            self._pool.check()
            raise _unusable(error) from None

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        # Not from the pool, which the requests need. A transaction's lock works behind PgBouncer.
        query = "SELECT pg_try_advisory_xact_lock(hashtextextended(%s || current_schema(), 0))"
        try:
            with psycopg.connect(self._url, connect_timeout=_SECONDS_TO_CONNECT) as connection:
                if connection.execute(query, (f"acegit {name} ",)).fetchall() != [(True,)]:
                    raise Busy
                yield
        except psycopg.Error as error:
            raise _unusable(error) from None

    def scrub(self) -> None:
        """Do nothing: vacuuming and backups are up to the server's owner."""

    def close(self) -> None:
        self._pool.close()


def _unusable(error: psycopg.Error) -> DatabaseError:
    # Only the first line: the detail of an error may quote a row.
    cause = one_line(str(error).partition("\n")[0], 300)
    return DatabaseError(f"Postgres cannot be used: {cause}")
