"""A real Gitea on a loopback port, with one user, acme, who is its administrator."""

import json
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_NOBODY = 65534
_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, program: str):
        # Not under pytest's folder, which only its owner may enter: Gitea refuses to be root.
        self._folder = Path(tempfile.mkdtemp(prefix="acegit-gitea-"))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        settings = self._folder / "app.ini"
        settings.write_text(_SETTINGS.format(folder=self._folder, port=port))
        how = {"cwd": self._folder, "env": {"HOME": str(self._folder), "PATH": os.environ["PATH"]}}
        if os.geteuid() == 0:
            # Nor may that user enter the folder where root installed it.
            program = shutil.copy(program, self._folder / "gitea")
            for path in (self._folder, settings):
                os.chown(path, _NOBODY, _NOBODY)
            how |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        gitea = [program, "--config", settings]
        subprocess.run([*gitea, "migrate"], check=True, capture_output=True, **how)
        user = "--username acme --email acme@example.com --random-password --access-token --admin"
        said = subprocess.check_output(
            [*gitea, "admin", "user", "create", *user.split(), "--must-change-password=false"],
            text=True,
            **how,
        )
        self.token = next(line for line in said.splitlines() if "token" in line).split()[-1]
        self._process = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **how)

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def call(self, method, path, body=None, *, sudo=""):
        """Tries again while Gitea is starting, or still working out whether it can merge."""
        request = Request(
            f"{self.url}/api/v1{path}",
            body and json.dumps(body).encode(),
            {
                "Authorization": f"token {self.token}",
                "Content-Type": "application/json",
                "Sudo": sudo,
            },
            method=method,
        )
        deadline = time.monotonic() + 120
        while True:
            try:
                with urlopen(request, timeout=120) as reply:
                    content = reply.read().decode()
                    is_json = "json" in reply.headers.get("Content-Type", "")
                    return json.loads(content) if is_json and content else content
            except OSError as error:
                said = error.read().decode() if isinstance(error, HTTPError) else "try again"
                if "try again" not in said or time.monotonic() > deadline:
                    raise AssertionError(f"{method} {path}: {error}: {said}") from None
                assert self._process.poll() is None, "Gitea has stopped"
                time.sleep(0.3)

    def new_repository(self, name):
        self.call("POST", "/user/repos", {"name": name, "default_branch": "main"})
        return f"{self.url}/acme/{name}.git"

    def new_user(self, name):
        person = {"username": name, "email": f"{name}@example.com", "must_change_password": False}
        self.call("POST", "/admin/users", {**person, "password": secrets.token_hex(12)})

    def take_for_empty(self, name, empty):
        """What Gitea believes until its queue has worked through the first push."""
        with closing(sqlite3.connect(self._folder / "data/gitea.db", timeout=20)) as db, db:
            db.execute("UPDATE repository SET is_empty = ? WHERE name = ?", (empty, name))
