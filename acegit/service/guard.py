"""What every request passes first: the token, the rate and the size of its body."""

import hmac
import time

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from acegit.serve.parts import LARGEST_BODY

# A load balancer has no token, and these say nothing about a playbook.
OPEN_PATHS = ("/healthz", "/openapi.json", "/docs")


class Guard:
    """Refuses a request before its body is read."""

    def __init__(self, app: ASGIApp, token: str, rate: int) -> None:
        self._app = app
        self._token = token.encode()
        self._rate = rate
        self._second = 0
        self._count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            refusal = self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        if scheme.lower() != "bearer" or not is_known:
            detail = "send the service's token as `Authorization: Bearer TOKEN`"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # Counted after the token, so that a stranger cannot use up the rate.
        second = int(time.monotonic())
        if second != self._second:
            self._second = second
            self._count = 0
        self._count += 1
        if self._count > self._rate:
            detail = f"this instance takes {self._rate:,} requests a second"
            return JSONResponse({"detail": detail}, 429, {"Retry-After": "1"})
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return JSONResponse({"detail": f"the body has more than {LARGEST_BODY:,} bytes"}, 413)
        return None
