"""A real Postgres on a loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

_NOBODY = 65534


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_postgres():
    """Return the folder with `initdb` and `pg_ctl`, or None. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).resolve().parent


class PostgresServer:
    def __init__(self, programs):
        self._programs = programs
        # Not under pytest's folder, which only its owner may enter: Postgres refuses to be root.
        self._folder = Path(tempfile.mkdtemp(prefix="acegit-postgres-"))
        self._port = free_port()
        self._how = {"cwd": self._folder, "check": True, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            os.chown(self._folder, _NOBODY, _NOBODY)
            self._how |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        options = "-D data -U acegit -A trust -E UTF8 --no-locale --no-sync"
        subprocess.run([programs / "initdb", *options.split()], **self._how)
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._control("start", "-l", "log", "-o", options)

    def crash(self):
        """Stop at once, without a checkpoint. The next start has to recover."""
        self._control("stop", "-m", "immediate")

    def close(self):
        self.crash()
        shutil.rmtree(self._folder, ignore_errors=True)

    def new_database(self):
        """Return the URL of an empty schema, which is quicker to make than a database."""
        name = f"test_{secrets.token_hex(4)}"
        url = f"postgresql://acegit@127.0.0.1:{self._port}/postgres"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"

    def _control(self, *args):
        subprocess.run([self._programs / "pg_ctl", "-D", "data", "-w", *args], **self._how)
