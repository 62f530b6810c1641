"""A pytest plugin for the tools' own environments, which have the client and nothing of the server."""

import json
import os
import socket
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import offline
import pytest
from wellkept import Client

EXAMPLES = Path(__file__).parents[3] / "examples"
URL, KEY = os.environ["WELLKEPT_URL"], os.environ["WELLKEPT_KEY"]

os.environ.update(OPENAI_API_KEY="stub", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
# An example must turn its tool's telemetry off by itself.
FOR_EXAMPLES = dict(os.environ)
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", NEMO_GUARDRAILS_NO_USAGE_STATS="1", OTEL_SDK_DISABLED="true")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.embeddings(body) if self.path.endswith("/embeddings") else self.completion(body)
        encoded = json.dumps(answer | {"model": body["model"]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(encoded))
        self.end_headers()
        self.wfile.write(encoded)

    def embeddings(self, body):
        vectors = [[1.0, *zlib.crc32(text.encode()).to_bytes(4)] for text in body["input"]]
        return {"object": "list", "data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)]}

    def completion(self, body):
        prompt = "\n".join(_text(message["content"]) for message in body["messages"])
        self.server.prompts.append(prompt)
        said = self.server.say(prompt)
        message = {"role": "assistant"} | (said if isinstance(said, dict) else {"content": said})
        return {
            "id": "reply-1",
            "object": "chat.completion",
            "created": 1,
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }

    def log_message(self, *args):
        pass


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


class Model(ThreadingHTTPServer):
    """Stands in for a hosted model. `say` maps a prompt to a text or a message, and `prompts` has all that came."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.prompts = f"http://127.0.0.1:{self.server_port}/v1", []

    def will_say(self, *replies):
        """In turn, and then the last one again."""
        before = len(self.prompts)
        self.say = lambda prompt: replies[min(len(self.prompts) - before, len(replies)) - 1]


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _stays_on_loopback():
    yield
    assert offline.attempts == []


@pytest.fixture
def app():
    """An application's client, in a purpose of this test's own. It names nobody."""
    with Client(URL, KEY, purpose=f"test-{uuid4().hex}") as client:
        yield client


@pytest.fixture
def alice(app):
    return app.acting_for("alice")


@pytest.fixture
def admin():
    with Client(URL, os.environ["ADMIN_KEY"]) as client:
        yield client


@pytest.fixture
def down(app):
    """A client whose Wellkept does not answer: the port is ours, and nothing listens on it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with Client(address, KEY, person="alice", purpose=app.purpose, retries=0) as client:
            yield client


@pytest.fixture
def example(model):
    def run(name, model_name):
        variables = FOR_EXAMPLES | {"MODEL": model_name, "MODEL_URL": model.url}
        command = [sys.executable, offline.__file__, EXAMPLES / name]
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        assert offline.REFUSAL not in done.stderr
        return done.stdout

    return run
