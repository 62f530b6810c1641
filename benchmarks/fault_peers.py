"""What Wellkept calls in a fault run, on loopback: a stand-in for the proxy's model, and the webhooks' receiver."""

import base64
import hmac
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.fault_history import MARK, Message

OUTAGE_SECONDS = 1


def reply_to(number: int) -> str:
    return f"Reply m{number}x1 follows."


class Peers(ThreadingHTTPServer):
    """Keeps the marks that the model was sent, by operation, and each webhook message that it took."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent: dict[int, list[str]] = defaultdict(list)
        self.messages: list[Message] = []
        self.secrets: dict[str, str] = {}
        self.down: str | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def faults(self) -> dict[str, Callable[[], None]]:
        return {
            "the model hangs up": partial(self._hang_up, "/v1/"),
            "the webhooks' receiver hangs up": partial(self._hang_up, "/hooks/"),
        }

    def _hang_up(self, path: str) -> None:
        self.down = path
        time.sleep(OUTAGE_SECONDS)
        self.down = None

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A process that is killed leaves half a request. A message that this loses shows as never delivered."""


class _Handler(BaseHTTPRequestHandler):
    server: Peers
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body, down = json.loads(content), self.path.startswith(self.server.down or " ")
        if self.path.startswith("/v1/"):
            self.server.sent[int(body["model"])] += MARK.findall(content)
            if not down:
                self._reply(reply_to(int(body["model"])), streamed=body["stream"])
        elif not down:
            self._take(self.path.removeprefix("/hooks/"), content, body)
            self._answer("application/json", "{}")

    def _reply(self, text: str, *, streamed: bool) -> None:
        said = {"role": "assistant", "content": text}
        body = json.dumps(
            {"choices": [{"index": 0, "delta" if streamed else "message": said, "finish_reason": "stop"}]}
        )
        if streamed:
            self._answer("text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n")
        else:
            self._answer("application/json", body)

    def _take(self, tenant: str, content: str, body: dict[str, Any]) -> None:
        name, data = self.headers["webhook-id"], body["data"]
        secret = base64.b64decode(self.server.secrets[tenant].removeprefix("whsec_"))
        digest = hmac.digest(secret, f"{name}.{self.headers['webhook-timestamp']}.{content}".encode(), "sha256")
        signed = f"v1,{base64.b64encode(digest).decode()}" in self.headers["webhook-signature"].split()
        records = tuple(each.replace("-", "") for each in data["records"])
        marks = tuple(MARK.findall(content))
        self.server.messages.append(Message(tenant, name, body["type"], records, data.get("version"), marks, signed))

    def _answer(self, kind: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments: Any) -> None:
        pass
