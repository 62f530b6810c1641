"""A loopback stand-in for OpenAI, Anthropic and a compatible server. The real SDKs talk to it."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memoryapp.llm import providers
from tests.support.provider_state import Refusal, State

__all__ = ["provider"]

ROUTES = {"/v1/responses": "openai", "/v1/messages": "anthropic", "/v1/chat/completions": "compatible"}
STORED = "/v1/responses/resp_"
COUNTING_ROUTES = ("/v1/responses/input_tokens", "/v1/messages/count_tokens")


def reply(provider, said, **changes):
    """A successful raw reply that says a text, or a dict as JSON. `changes` replace its top-level fields."""
    text = said if isinstance(said, str) else json.dumps(said)
    usage = {"input_tokens": 120, "output_tokens": 30}
    if provider == "openai":
        content = [{"type": "output_text", "text": text, "annotations": []}]
        raw = {
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "output": [
                {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": content}
            ],
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
            "usage": usage
            | {
                "total_tokens": 150,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }
    elif provider == "anthropic":
        content = [{"type": "text", "text": text}]
        raw = {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn", "usage": usage}
    else:
        raw = {
            "object": "chat.completion",
            "created": 1,
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150},
        }
    return {"id": "reply_1", "model": "stub"} | raw | changes


def citing(stub, said, prose):
    """An `act` that gives `said` for a decision, and otherwise each (sentence, quote) of `prose`, or an error."""

    def act(http, body):
        if "format" in body.get("output_config", {}):
            return stub.say(http, body, said)
        texts = [block["source"]["data"] for block in body["messages"][0]["content"] if block["type"] == "document"]
        content = []
        for sentence, quote in prose or []:
            index = next((at for at, text in enumerate(texts) if quote in text), 0)
            place = {"document_index": index, "start_char_index": 0, "end_char_index": len(quote)}
            citation = {"type": "char_location", "cited_text": quote} | place
            content.append({"type": "text", "text": sentence, "citations": [citation]})
        return http.answer(reply("anthropic", "", content=content), 200 if prose else 400)

    return act


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.path = self.path.removesuffix("?beta=true")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):
            self.server.respond(self)

    def do_DELETE(self):
        self.do_POST()

    def do_GET(self):
        if self.path.startswith(STORED):
            self.do_POST()
            return
        self.answer({"object": "list", "data": [{"id": "stub", "object": "model", "created": 1, "owned_by": "test"}]})

    def answer(self, raw, status=200, headers=None):
        """A str goes out as an HTML page, bytes as they are but labelled JSON, and anything else as JSON."""
        body = raw if isinstance(raw, bytes) else (raw if isinstance(raw, str) else json.dumps(raw)).encode()
        usual = {
            "Content-Type": "text/html" if isinstance(raw, str) else "application/json",
            "Content-Length": len(body),
            "Retry-After-Ms": 1,
        }
        self.send_response(status)
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def listening(respond, tls=None):
    """Serve POSTs on a free loopback port, and give its address. `tls` is a server's SSL context."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(256)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.respond = respond
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Stub:
    """Each `will…` holds until the next. `requests` has the bodies sent to a model, and `counted` those counted."""

    def __init__(self):
        self.requests, self.counted, self.headers = [], [], []
        self.input_tokens = 120
        self.closing = threading.Event()
        self.endpoints = {}
        self.state = State()
        self.will_send({"error": {"message": "The test gave the stub no reply."}}, status=400)

    @property
    def env(self):
        return {
            f"WELLKEPT_{name}_{field}".upper(): value
            for name, endpoint in self.endpoints.items()
            for field, value in endpoint.items()
        }

    def will(self, say):
        self.act = lambda http, body: self.say(http, body, say(body))

    def say(self, http, body, said, *, read=None):
        """Answer with a success. A compatible server says that it `read` so many tokens: by default, all."""
        raw = reply(ROUTES[http.path], said, model=body["model"])
        if ROUTES[http.path] == "compatible":
            raw["usage"]["prompt_tokens"] = read or providers.estimate(body)
        self.state.finish(http.path, body, raw)
        http.answer(raw)

    def will_say(self, said):
        self.will(lambda body: said)

    def will_send(self, raw, status=200, headers=None):
        self.act = lambda http, body: http.answer(raw, status, headers)

    def will_hang(self):
        self.act = lambda http, body: self.closing.wait()

    def respond(self, http):
        try:
            if http.path.startswith(STORED):
                http.answer(self.state.stored_response(http.command, http.path.rpartition("/")[2]))
            else:
                self._respond(http)
        except Refusal as refusal:
            http.answer(refusal.body, refusal.status)

    def _respond(self, http):
        body = json.loads(http.body)
        self.headers.append({name.lower(): value for name, value in http.headers.items()})
        if http.path in COUNTING_ROUTES:
            self.counted.append(body)
            http.answer({"object": "response.input_tokens", "input_tokens": self.input_tokens})
        else:
            self.requests.append(body)
            self.state.check(http.path, self.headers[-1], body)
            if compacted := self.state.compaction(http.path, body):
                http.answer(reply(ROUTES[http.path.removesuffix("/compact")], "", **compacted))
            else:
                self.act(http, body)


@pytest.fixture
def provider(settings):
    stub = Stub()
    with listening(stub.respond) as url:
        stub.endpoints = {
            name: {"url": url if name == "anthropic" else f"{url}/v1", "key": f"stub-key-{name}"}
            for name in ROUTES.values()
        }
        settings.LLM_PROVIDERS = stub.endpoints
        yield stub
        stub.closing.set()
