"""The web application, and how errors become replies."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from acegit.errors import AcegitError, InputError
from acegit.serve.parts import LARGEST_BODY
from acegit.service import rollout_routes, routes
from acegit.service.guard import OPEN_PATHS, Guard
from acegit.service.metrics import TimeRequests, registry_of
from acegit.service.service import LOG, Service
from acegit.text import one_line

_MOST_ERRORS = 5


def build(service: Service, token: str) -> FastAPI:
    """Return the application. It starts and stops the service's threads."""

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.stop()

    app = FastAPI(
        title="acegit",
        version=version("acegit"),
        lifespan=running,
        redoc_url=None,
    )
    app.state.service = service
    app.include_router(routes.router)
    app.include_router(rollout_routes.router)
    registry = registry_of(service)

    @app.get("/healthz")
    def health() -> dict[str, str]:
        """Answer 200 if episodes can be stored, and else 503."""
        with service.database.transaction() as db:
            db.execute("SELECT 1").fetchall()
        return {"status": "ok"}

    @app.get("/metrics")
    def metrics() -> Response:
        """Return the Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    app.exception_handler(RequestValidationError)(_bad_fields)
    app.exception_handler(InputError)(_bad_input)
    app.exception_handler(AcegitError)(_unavailable)
    # The last one added sees a request first.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_BODY)
    app.add_middleware(Guard, token=token, rate=service.options.rate)
    app.add_middleware(TimeRequests, registry=registry)
    _document_token(app)
    return app


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise AcegitError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def server_of(app: FastAPI) -> uvicorn.Server:
    # No log of requests: their paths name episodes and users.
    config = uvicorn.Config(app, log_level=logging.WARNING, access_log=False, server_header=False)
    return uvicorn.Server(config)


def _document_token(app: FastAPI) -> None:
    """Tell the OpenAPI page of the token, which `Guard` checks before any route is chosen."""
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in OPEN_PATHS else [{"token": []}]


async def _bad_fields(request: Request, error: RequestValidationError) -> Response:
    # Not FastAPI's own reply, which repeats the input.
    problems = [_problem(one) for one in error.errors()[:_MOST_ERRORS]]
    return JSONResponse({"detail": "; ".join(problems)}, 422)


def _problem(error: Any) -> str:
    if error["type"] == "json_invalid":
        return f"the body is not valid JSON, at character {error['loc'][-1]}"
    field = ".".join(str(part) for part in error["loc"][1:])
    if not field:
        return f"the body must be JSON, with `Content-Type: application/json`: {error['msg']}"
    return f"`{one_line(field, 80)}`: {error['msg']}"


async def _bad_input(request: Request, error: InputError) -> Response:
    return JSONResponse({"detail": one_line(error.cause, 500)}, 422)


async def _unavailable(request: Request, error: AcegitError) -> Response:
    # The cause may name hosts and paths, and /healthz needs no token.
    LOG.warning("a request failed: %s", error)
    detail = "the service cannot do this now; try again. Its log has the cause"
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
