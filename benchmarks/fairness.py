"""How long one tenant's one-line import and webhook take, while another's large imports and silent receivers go on.

    python -m benchmarks.fairness

It runs `wellkept serve` on SQLite, with its worker.
"""

import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx

from benchmarks.service import COMMAND, Service, environment_for, serving
from benchmarks.speed_texts import Texts

TRIES, LARGE_IMPORTS, LINES = 9, 3, 50_000
SILENT = 20


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Keep quiet."""


def _upload(service: Service, text: str) -> str:
    sent = service.client.post("/api/v1/imports", data={"purpose": "home"}, files={"file": ("a.txt", text.encode())})
    return f"/imports/{sent.raise_for_status().json()['id']}"


def _hook(service: Service, port: int) -> str:
    made = service.call("POST", "/webhooks", {"url": f"http://127.0.0.1:{port}/", "events": ["record.erased"]})
    return f"/webhooks/{made['id']}/test"


def _median_ms(service: Service, begin: Callable[[], str], status: str) -> float:
    times = []
    for _ in range(TRIES):
        started, path = time.perf_counter(), begin()
        while service.call("GET", path)["status"] != status:
            time.sleep(0.02)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def main() -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wellkept-fairness-"))
        environment = environment_for(folder, WEBHOOK_NETWORKS="127.0.0.1", EMBEDDING_MODEL="none", JUDGE_MODEL="none")
        port, _ = stack.enter_context(serving(environment))

        def tenant(name: str) -> Service:
            add_user = [*COMMAND, "add-user", name, "reader", "--role", "admin", "--print-key"]
            headers = {"Authorization": f"Bearer {subprocess.check_output(add_user, env=environment).decode().strip()}"}
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False)
            return Service(stack.enter_context(client))

        small, busy = tenant("small"), tenant("busy")
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        receiver = stack.enter_context(HTTPServer(("127.0.0.1", 0), Receiver))
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        test = _hook(small, receiver.server_port)

        def timings() -> tuple[float, float]:
            return (
                _median_ms(small, lambda: _upload(small, "I keep bees."), "ready"),
                _median_ms(small, lambda: f"/deliveries/{small.call('POST', test)['id']}", "delivered"),
            )

        alone = timings()
        for _ in range(SILENT):
            busy.call("POST", _hook(busy, silent.getsockname()[1]))
        beside_silence = timings()
        lines = "\n".join(f"- {text}" for text in Texts(seed=1).memories(LINES))
        large = [_upload(busy, lines) for _ in range(LARGE_IMPORTS)]
        beside_imports = timings()
        if all(busy.call("GET", path)["status"] != "reading" for path in large):
            raise RuntimeError("The large imports ended before the measurement did.")
        for path in large:
            busy.client.delete(f"/api/v1{path}")
    print("| The other tenant has | A one-line import | A webhook |\n|---|---|---|")
    beside = ("Nothing", f"{SILENT} silent receivers", f"{LARGE_IMPORTS} imports of {LINES:,} lines")
    for name, times in zip(beside, (alone, beside_silence, beside_imports), strict=True):
        print(f"| {name} |", *(f"{ms:,.0f} ms ({ms / usual:.1f}×) |" for ms, usual in zip(times, alone, strict=True)))


if __name__ == "__main__":
    main()
