"""An OpenAI-compatible server whose replies a test writes. It proves plumbing, never learning."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Http:
    """Return this from a script to answer with any status, body and headers."""

    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def role_of(body):
    named = (body.get("response_format") or {}).get("json_schema", {}).get("name")
    if named:
        return named
    text = prompt_of(body)
    keys = {"operations": "curator", "bullet_tags": "reflector", "final_answer": "generator"}
    return next((role for key, role in keys.items() if key in text), "chat")


def prompt_of(body):
    return "\n".join(str(message.get("content")) for message in body.get("messages", ()))


def completion(text, prompt="", finish="stop"):
    message = {"role": "assistant", "content": text}
    tokens = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text or "") // 4}
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {**tokens, "total_tokens": sum(tokens.values())},
    }


class ScriptedServer:
    """`script[role]` maps a prompt to a reply; `intercept(body)` may answer first, with Http."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.intercept = lambda body: None
        self.script = {
            "generator": lambda _: {"reasoning": "A guess.", "bullet_ids": [], "final_answer": "?"},
            "reflector": lambda _: {"reasoning": "", "key_insight": "", "bullet_tags": []},
            "curator": lambda _: {"reasoning": "", "operations": []},
            "correction": lambda _: {"kind": "complaint"},
            "chat": lambda _: "Hello.",
        }
        self._http = _Quiet(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def prompts(self, role):
        return [prompt_of(body) for body in self.requests if role_of(body) == role]

    def answer(self, body):
        reply = self.intercept(body) or self.script[role_of(body)](prompt_of(body))
        if isinstance(reply, Http):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return Http(200, completion(text, prompt_of(body)))

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Quiet(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError | json.JSONDecodeError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Http(200, {"object": "list", "data": [{"id": "scripted", "object": "model"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.owner.requests.append(body)
        self.server.owner.headers.append({k.lower(): v for k, v in self.headers.items()})
        self._send(self.server.owner.answer(body))

    def _send(self, reply):
        data = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
