"""The token for one host, from where that forge's users keep it."""

import base64
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from acegit.errors import GitError
from acegit.review.forge.address import Address, origin
from acegit.review.forge.http import ForgeError, Token
from acegit.store.git.command import Git

# Where it was found, a user name (if the secret may be a password), and the secret.
Found = tuple[str, str, str]


def find_token(git: Git, address: Address, *, github: bool) -> Token:
    for source, user, secret in _candidates(git, address, github):
        secret = secret.strip()
        if not secret:
            continue
        # http.client would quote a header that it cannot send, token and all, in its error.
        if not (secret.isascii() and secret.isprintable()):
            raise ForgeError(f"the token from {source} holds characters that no token has")
        if user and not github:
            login = base64.b64encode(f"{user}:{secret}".encode()).decode()
            return Token(source, secret, f"Basic {login}")
        return Token(source, secret, f"Bearer {secret}")
    if not github:
        advice = "set GITEA_TOKEN or FORGEJO_TOKEN, or run `tea login add`"
    elif is_github_cloud(address):
        advice = "set GITHUB_TOKEN, or run `gh auth login`"
    else:
        advice = "set GH_ENTERPRISE_TOKEN, or run `gh auth login`"
    raise ForgeError(f"found no token for {address.root}; {advice}")


def is_github_cloud(address: Address) -> bool:
    named = address.host == "github.com" or address.host.endswith(".ghe.com")
    return named and address.root.startswith("https://")


def runs_on(address: Address) -> bool:
    """Whether this is a job of that forge's own CI, so that the job's token is the forge's."""
    return _same(os.environ.get("GITHUB_SERVER_URL", ""), address)


def _candidates(git: Git, address: Address, github: bool) -> Iterator[Found]:
    for name in _variables(address, github):
        yield name, "", os.environ.get(name, "")
    user = address.user if address.password else ""
    yield "the remote's URL", user, address.password
    if github:
        yield "`gh auth token`", "", _from_gh(address)
    else:
        yield "tea", "", _from_tea(address)
    yield _from_helper(git, address)


def _variables(address: Address, github: bool) -> list[str]:
    """Return the environment variables that may hold a token for this host."""
    if runs_on(address) or (is_github_cloud(address) and "GITHUB_SERVER_URL" not in os.environ):
        general = ["GH_TOKEN", "GITHUB_TOKEN"]
    else:
        general = []
    if is_github_cloud(address):
        return general
    if github:
        own = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        bound_to = os.environ.get("GH_HOST")
    else:
        own = ["GITEA_TOKEN", "FORGEJO_TOKEN"]
        bound_to = os.environ.get("GITEA_SERVER_URL")
    if bound_to and not _same(bound_to, address):
        return general
    return own + general


def _same(place: str, address: Address) -> bool:
    url = place if "://" in place else f"{urlsplit(address.root).scheme}://{place}"
    try:
        return origin(url) == origin(address.root)
    except ValueError:
        return False


def _from_gh(address: Address) -> str:
    gh = shutil.which("gh")
    if not gh:
        return ""
    # gh would answer from these variables, which were just found to be for another host.
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("GH_", "GITHUB_")) and name.endswith("_TOKEN"))
    }
    command = [gh, "auth", "token", "--hostname", urlsplit(address.root).netloc]
    try:
        done = subprocess.run(command, env=kept, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout


def _from_tea(address: Address) -> str:
    home = Path.home()
    folders = os.environ.get("XDG_CONFIG_HOME") or home / ".config"
    for folder in (Path(folders), home / "Library/Application Support"):
        try:
            logins = YAML(typ="safe").load(folder / "tea/config.yml")["logins"]
            return str(next(one["token"] for one in logins if _same(one["url"], address)) or "")
        except (OSError, YAMLError, LookupError, TypeError, StopIteration):
            continue
    return ""


def _from_helper(git: Git, address: Address) -> Found:
    quiet = git.environment(GIT_TERMINAL_PROMPT="0", GIT_ASKPASS="", GCM_INTERACTIVE="never")
    try:
        reply = quiet.run("credential", "fill", stdin=f"url={address.page}.git\n\n".encode())
    except GitError:
        reply = b""
    said = dict(line.partition("=")[::2] for line in reply.decode(errors="replace").splitlines())
    return "git's credential helper", said.get("username", ""), said.get("password", "")
