"""A git remote's URL, read as the web address of a repository."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

_SCP = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/@]{2,}):(?!//)(?P<path>.+)")
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    root: str
    """The forge's front page, without a closing slash. Gitea may live under a path."""
    owner: str
    name: str
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.root).hostname or ""

    @property
    def page(self) -> str:
        return f"{self.root}/{self.owner}/{self.name}"


def parse_remote(url: str, root: str | None = None) -> Address | None:
    """Return the repository's address, or None if the URL does not end in `owner/name`.

    `root` is where the forge's web pages are, for an SSH remote that does not give it away.
    """
    short = _SCP.fullmatch(url)
    if short and "://" not in url:
        url = f"ssh://{short['host']}/{short['path']}"
    try:
        parts = urlsplit(url)
        site = origin(url)
    except ValueError:
        return None
    path = unquote(parts.path).strip("/").removesuffix(".git").split("/")
    if not parts.hostname or parts.scheme == "file" or len(path) < 2:
        return None
    *prefix, owner, name = path
    if parts.scheme not in _PORTS:
        host = parts.hostname.replace("ssh.github.com", "github.com")
        found = Address("/".join([_site("https", host, None), *prefix]), owner, name)
    else:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        found = Address("/".join([site, *prefix]), owner, name, user, password)
    # What the remote's URL holds is for the remote's host alone.
    if root and origin(root) != origin(found.root):
        return Address(root.rstrip("/"), owner, name)
    return found


def origin(url: str) -> str:
    """Return the scheme, host and port. A token only goes to URLs that share all three."""
    parts = urlsplit(url)
    return _site(parts.scheme, parts.hostname or "", parts.port)


def without_login(text: str) -> str:
    """Remove the user name and password from each URL in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _site(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}" + ("" if port in (None, _PORTS.get(scheme)) else f":{port}")
