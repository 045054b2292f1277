"""JSON over HTTP to one origin, with retries for rate limits and server errors."""

import json
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import HTTPError, MaxRetryError

from acegit.errors import AcegitError
from acegit.review.forge.address import origin
from acegit.text import one_line

_ATTEMPTS = 5
_TIMEOUT = 30
_LONGEST_WAIT = 120
_LARGEST_REPLY = 50_000_000
_USUAL_WAIT = 60


class ForgeError(AcegitError):
    """A forge refused, or could not be reached."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Token:
    source: str
    """Where it was found: all that a message may say about it."""
    secret: str = field(repr=False)
    header: str = field(repr=False)


@dataclass(frozen=True)
class ForgeReply:
    status: int
    headers: Mapping[str, str]
    data: Any
    """None if the body is not JSON."""
    next_page: str = ""


class _ForgeRetry(Retry):
    """Also knows GitHub's rate limits, which may come as a 403 with the time of their end."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        # A POST that met a server error may have taken effect.
        return status_code in (403, 429) or (status_code >= 500 and method != "POST")

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        asked = super().get_retry_after(response)
        if asked is not None:
            return asked
        reset = response.headers.get("X-RateLimit-Reset", "")
        if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) - time.time()) + 1
        return _USUAL_WAIT if response.status == 429 else None

    def increment(self, *args: Any, **kwargs: Any) -> "_ForgeRetry":
        response = kwargs.get("response")
        if response is not None:
            wait = self.get_retry_after(response)
            if wait is None and response.status == 403:
                raise MaxRetryError(kwargs["_pool"], None)
            if wait and wait > _LONGEST_WAIT:
                raise ForgeError(
                    f"the rate limit at {kwargs['_pool'].host} is used up; "
                    f"run this again in {round(wait / 60)} minutes"
                )
        return super().increment(*args, **kwargs)


class _Adapter(HTTPAdapter):
    """Trusts the system's certificates too, as git does: a company's forge may need them."""

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        if host["scheme"] != "https":
            return host, pool
        return host, {**pool, "ssl_context": ssl.create_default_context()}


def send(method: str, url: str, body: Any = None, token: Token | None = None) -> ForgeReply:
    """Return the reply to one request, whatever its status. Redirects are not followed."""

    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Always given, so that requests does not send a login from ~/.netrc.
        if token:
            request.headers["Authorization"] = token.header
        return request

    tries = _ATTEMPTS - 1 if token else 0
    retry = _ForgeRetry(tries, connect=0, read=0, other=0, backoff_factor=1, raise_on_status=False)
    headers = {"Accept": "application/json", "User-Agent": "acegit"}
    try:
        with requests.Session() as session:
            session.mount(f"{urlsplit(url).scheme}://", _Adapter(max_retries=retry))
            reply = session.request(
                method,
                url,
                json=body,
                headers=headers,
                auth=authorize,
                timeout=_TIMEOUT,
                allow_redirects=False,
                stream=True,
            )
            content = reply.raw.read(_LARGEST_REPLY, decode_content=True)
    except (OSError, HTTPError) as error:
        raise ForgeError(f"cannot reach {origin(url)}: {_first_cause(error)}") from None
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        data = None
    return ForgeReply(
        reply.status_code, reply.headers, data, reply.links.get("next", {}).get("url", "")
    )


def _first_cause(error: BaseException) -> BaseException:
    earlier = error.__cause__ or error.__context__
    return _first_cause(earlier) if earlier else error


class Api:
    def __init__(self, root: str, token: Token) -> None:
        self._root = root
        self._token = token

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self._request(method, self._root + path, body).data

    def graphql(self, query: str, variables: Mapping[str, object]) -> Any:
        """Return the data for a query to GitHub, whose Enterprise Server has it beside `/v3`."""
        url = self._root.removesuffix("/v3") + "/graphql"
        reply = self._request("POST", url, {"query": query, "variables": variables})
        if reply.data.get("errors"):
            raise self._refusal("POST", url, reply)
        return reply.data["data"]

    def pages(self, path: str, query: Mapping[str, object]) -> Iterator[Any]:
        url, rest = self._root + path, urlencode(query)
        while True:
            reply = self._request("GET", f"{url}?{rest}", None)
            yield from reply.data
            # Only the link's query: a forge behind a proxy may not know its own address.
            following = urlsplit(reply.next_page).query
            if not following or not reply.data or following == rest:
                return
            rest = following

    def _request(self, method: str, url: str, body: object) -> ForgeReply:
        for _ in range(_ATTEMPTS):
            reply = send(method, url, body, self._token)
            if reply.status < 300 and reply.data is not None:
                return reply
            if reply.status in (301, 302, 307, 308):
                url = urljoin(url, reply.headers.get("Location", ""))
                if origin(url) != origin(self._root):
                    raise ForgeError(
                        f"{origin(self._root)} redirects to {origin(url)}, which does not get "
                        "its token; if the repository has moved, use `git remote set-url`"
                    )
            elif reply.status == 403 and "secondary rate limit" in _complaint(reply):
                # Only the body tells this limit from a refusal, and Retry sees no body.
                time.sleep(_USUAL_WAIT)
            else:
                break
        raise self._refusal(method, url, reply)

    def _refusal(self, method: str, url: str, reply: ForgeReply) -> ForgeError:
        said = one_line(_complaint(reply).replace(self._token.secret, "***"), 300)
        token = f"the token from {self._token.source}"
        hint = {
            401: f"; {token} is wrong or has expired",
            403: f"; {token} needs permission to write pull requests",
            404: f"; it does not exist, or {token} may not see it",
        }.get(reply.status, "")
        if "not permitted to create" in said:
            hint = "; allow that under Settings > Actions > General > Workflow permissions"
        return ForgeError(
            f"{origin(url)} answered {method} {urlsplit(url).path} with {reply.status}: "
            f"{said}{hint}",
            reply.status,
        )


def _complaint(reply: ForgeReply) -> str:
    if not isinstance(reply.data, dict):
        return "a reply that is not the API's"
    parts = [reply.data.get("message", "")]
    for error in reply.data.get("errors") or ():
        if isinstance(error, dict):
            parts.append(error.get("message") or f"{error.get('field')} is {error.get('code')}")
        else:
            parts.append(error)
    return ": ".join(map(str, parts))
