"""A throwaway Wellkept for benchmarks: a real `wellkept serve` in a temporary folder, reached over HTTP."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

COMMAND = [sys.executable, "-m", "memoryapp.project"]
BATCH = 1000


@dataclass(frozen=True)
class Service:
    """Calls the API as one person."""

    client: httpx.Client

    def call(self, method: str, path: str, body: Any = None) -> Any:
        response = self.client.request(method, f"/api/v1{path}", json=body)
        if response.is_error:
            raise RuntimeError(f"{method} {path} answered {response.status_code}: {response.text}")
        return response.json()

    def store(self, records: list[dict[str, Any]]) -> list[str]:
        """Each record's id, in order."""
        batches = (records[at : at + BATCH] for at in range(0, len(records), BATCH))
        replies = (self.call("POST", "/records/batch", {"records": batch}) for batch in batches)
        return [record["id"] for reply in replies for record in reply["results"]]

    def wait_until_indexed(self, purpose: str, seconds: float = 900) -> None:
        wait_for(lambda: not self.call("GET", f"/scopes/{purpose}")["unindexed"], "The embeddings", seconds)


@contextmanager
def running(**settings: str) -> Iterator[Service]:
    """Serve on SQLite with a worker. Of your own WELLKEPT_* settings only the embedding model is used."""
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("WELLKEPT_") or name == "WELLKEPT_EMBEDDING_MODEL"
        }
        environment |= {f"WELLKEPT_{name}": value for name, value in {"DATA_DIR": folder, **settings}.items()}
        add_user = [*COMMAND, "add-user", "benchmark", "reader", "--role", "admin", "--print-key"]
        key = subprocess.check_output(add_user, env=environment, text=True).strip()
        port, log = _free_port(), Path(folder) / "serve.log"
        headers = {"Authorization": f"Bearer {key}"}
        with (
            log.open("w") as output,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client,
            subprocess.Popen(
                [*COMMAND, "serve", "--port", str(port)], env=environment, stdout=output, stderr=output
            ) as server,
        ):
            try:
                wait_for(lambda: _is_up(server, client), "The server", 120)
                yield Service(client)
            except Exception:
                print(log.read_text(), file=sys.stderr)
                raise
            finally:
                server.terminate()


def wait_for(ready: Callable[[], bool], what: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} took more than {seconds:.0f} seconds.")
        time.sleep(0.25)


def _is_up(server: subprocess.Popen[bytes], client: httpx.Client) -> bool:
    if server.poll() is not None:
        raise RuntimeError(f"The server stopped with status {server.returncode}.")
    try:
        return client.get("/healthz").is_success
    except httpx.TransportError:
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
