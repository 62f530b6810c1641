"""What the chat proxy adds before a reply's first chunk, beside one recall. The model is a loopback stand-in.

.venv/bin/python -m benchmarks.proxy
"""

import json
import statistics
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx

from benchmarks.service import running

RECORDS, CHATS, TURNS = 2_000, 4, 10
CHUNK = {"choices": [{"index": 0, "delta": {"content": "Noted, thank you."}, "finish_reason": "stop"}]}
SUBJECTS = ("garden", "budget", "holiday", "recipe", "meeting", "bicycle", "concert", "invoice", "lesson", "kitchen")


class Model(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        time.sleep(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["delay"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *arguments: Any) -> None:
        pass


def to_first_chunk(client: httpx.Client, url: str, body: dict[str, Any]) -> float:
    began = time.perf_counter()
    with client.stream("POST", url, json=body) as response:
        chunks = response.raise_for_status().iter_bytes()
        next(chunks)
        took = time.perf_counter() - began
        list(chunks)
    return took


def timed(work: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def main() -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    direct = f"http://127.0.0.1:{model.server_port}/v1"
    with running(PROXY_URL=direct) as service:
        notes = [f"My {SUBJECTS[n % 10]} note {n} is about the {SUBJECTS[n // 10 % 10]}." for n in range(RECORDS)]
        ids = service.store([{"purpose": "chat", "text": note} for note in notes])
        service.wait_until_indexed("chat")
        # So that every transcript has to be searched for removed words.
        service.call("POST", f"/records/{ids[0]}/corrections", {"expected_version": 1, "text": "I have no garden."})
        made = {"kind": "person", "name": "Chat", "default_purpose": "chat", "proxy": "self"}
        key = service.call("POST", "/keys", made)["key"]
        proxied = str(service.client.base_url.copy_with(path="/v1/chat/completions"))
        with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60) as client:
            for delay in (0, 0.05):
                recalls, plain, through = [], [], []
                for chat in range(CHATS):
                    messages: list[dict[str, str]] = []
                    for turn in range(TURNS):
                        said = f"What did I note on the {SUBJECTS[turn]} in week {chat}, at {delay}?"
                        messages.append({"role": "user", "content": said})
                        body = {"model": "stub", "stream": True, "messages": messages, "delay": delay}
                        recalls.append(
                            timed(service.call, "POST", "/contexts", {"purpose": "chat", "query": f"{said}?"})
                        )
                        plain.append(to_first_chunk(client, f"{direct}/chat/completions", body))
                        through.append(to_first_chunk(client, proxied, body))
                        messages.append({"role": "assistant", "content": "Noted, thank you."})
                        # A person reads the reply, and the worker reads their turn.
                        time.sleep(0.2)
                recall, added = statistics.median(recalls), statistics.median(through) - statistics.median(plain)
                print(
                    f"The model takes {delay * 1000:.0f} ms: a recall takes {recall * 1000:.1f} ms, and the proxy adds "
                    f"{added * 1000:.1f} ms, or {added / recall:.2f} recalls."
                )


if __name__ == "__main__":
    main()
