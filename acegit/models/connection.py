"""Requests to one server, with retries, inside a time limit."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from acegit.errors import CallError
from acegit.models.endpoint import Endpoint
from acegit.models.rate_limit import USUAL_WAIT, RateLimiter
from acegit.models.response import ServerResponse
from acegit.options import spell

if TYPE_CHECKING:
    import openai

_RETRIES = 3
_FIRST_BACKOFF = 0.5
_JITTER = 0.25
_LARGEST_RESPONSE = 20_000_000
_PLAIN_HEADERS = (
    *("host", "accept", "accept-encoding", "content-type", "content-length"),
    "x-stainless-raw-response",  # The client reads this one back, to know that we want a stream.
)


@dataclass
class TimeLeft:
    """The seconds that a call has left. Its wait behind our own other calls is not counted."""

    seconds: float

    def sleep(self, seconds: float) -> None:
        self.seconds -= seconds
        time.sleep(seconds)


class NoResponse(CallError):
    """The connection failed or broke."""


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float, *, embedded: bool = False) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.place = "the embedded model" if embedded else endpoint.host
        self._embedded = embedded
        self._limiter = RateLimiter(timeout)
        self._lock = threading.Lock()
        self._client: openai.OpenAI | None = None

    def list_models(self, left: TimeLeft) -> ServerResponse:
        """Ask once for the server's models. Raises CallError."""
        return self._send(self._opened().models.with_streaming_response.list, {}, left)

    def chat(self, body: Mapping[str, Any], left: TimeLeft) -> ServerResponse:
        """Return the last response to a chat request. Raises CallError if there is none."""
        # Not the SDK's retries, which miss an error inside a 200 and a wait stated in the body.
        import tenacity

        backoff = tenacity.wait_exponential(_FIRST_BACKOFF) + tenacity.wait_random(0, _JITTER)

        def wait(state: tenacity.RetryCallState) -> float:
            assert state.outcome
            asked = None if state.outcome.failed else state.outcome.result().asked_wait
            return backoff(state) if asked is None else asked

        def is_over(state: tenacity.RetryCallState) -> bool:
            return state.attempt_number > _RETRIES or state.upcoming_sleep >= left.seconds

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(NoResponse)
            | tenacity.retry_if_result(lambda response: response.may_pass),
            wait=wait,
            stop=is_over,
            sleep=left.sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(self._chat_in_turn, body, left)

    def _chat_in_turn(self, body: Mapping[str, Any], left: TimeLeft) -> ServerResponse:
        """Send a chat request. A 429 that our own concurrency caused costs time, but no retry."""
        create = self._opened().chat.completions.with_streaming_response.create
        # As `extra_body`, a server's own fields pass too.
        arguments = {"model": body["model"], "messages": [], "extra_body": body}
        while True:
            response, crowded = self._limiter.send(lambda: self._send(create, arguments, left))
            wait = USUAL_WAIT if response.asked_wait is None else response.asked_wait
            if not (crowded and response.may_pass) or wait >= left.seconds:
                return response
            left.sleep(wait)

    def _send(
        self, method: Callable[..., Any], arguments: Mapping[str, Any], left: TimeLeft
    ) -> ServerResponse:
        # A socket's time-out starts again at every byte, so only a second thread can keep the time.
        result: Future[ServerResponse] = Future()
        deadline = time.monotonic() + left.seconds

        def work() -> None:
            try:
                result.set_result(self._receive(method, arguments, deadline))
            except BaseException as error:
                result.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return result.result(left.seconds)
        except TimeoutError:
            raise CallError(
                f"{self.place} gave no reply in {self.timeout:g} s; {spell('timeout')} allows more"
            ) from None
        finally:
            left.seconds = deadline - time.monotonic()

    def _receive(
        self, method: Callable[..., Any], arguments: Mapping[str, Any], deadline: float
    ) -> ServerResponse:
        import openai

        data = bytearray()
        try:
            seconds = deadline - time.monotonic()
            if seconds <= 0:
                raise TimeoutError
            with method(**arguments, timeout=seconds) as stream:
                for chunk in stream.iter_bytes():
                    data += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(data) > _LARGEST_RESPONSE:
                        raise CallError(f"{self.place} sent over {_LARGEST_RESPONSE // 10**6} MB")
                return ServerResponse(
                    stream.status_code, data.decode(errors="replace"), stream.headers
                )
        except openai.APIStatusError as error:
            return ServerResponse(error.status_code, error.response.text, error.response.headers)
        except CallError:
            raise
        except Exception as error:  # A stream raises the HTTP library's own errors.
            if time.monotonic() >= deadline:
                raise TimeoutError from error
            cause = self.without_key(str(error.__cause__ or error))
            raise NoResponse(f"no reply from {self.place}: {cause}") from error

    def without_key(self, text: str) -> str:
        return text.replace(self.endpoint.key, "[key]") if self.endpoint.key else text

    def _opened(self) -> "openai.OpenAI":
        with self._lock:
            if self._client is None:
                # A proxy from the environment cannot reach our own loopback port.
                self._client = open_client(self.endpoint, use_proxy=not self._embedded)
            return self._client


def open_client(endpoint: Endpoint, *, use_proxy: bool = True) -> "openai.OpenAI":
    """Return a client that sends only what the endpoint may get, and does not retry."""
    endpoint.require_key()
    import openai

    parts = urlsplit(endpoint.url)
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    headers = dict(endpoint.headers)
    if endpoint.key and not endpoint.gets_account:
        headers["authorization"] = f"Bearer {endpoint.key}"
    if endpoint.key and "api-version" in query:
        headers["api-key"] = endpoint.key  # Azure's dated API reads it there.

    def limit_headers(request: Any) -> None:
        if not endpoint.gets_account:
            # The client adds an organisation, a project and custom headers from the environment.
            for name in set(request.headers).difference(_PLAIN_HEADERS):
                del request.headers[name]
        request.headers.update(headers)

    # A redirect would take the headers that we add to an address that nobody vouched for.
    http = openai.DefaultHttpxClient(trust_env=use_proxy, follow_redirects=not headers)
    http.event_hooks["request"].append(limit_headers)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return openai.OpenAI(
        # The client insists on a key, even for a server that wants none.
        api_key=endpoint.key or "none",
        base_url=parts._replace(path=path, query="", fragment="").geturl(),
        default_query=query,
        max_retries=0,
        http_client=http,
    )
