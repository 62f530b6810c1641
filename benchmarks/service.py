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


def environment_for(folder: Path | str, **settings: str) -> dict[str, str]:
    """Of your own WELLKEPT_* settings only the embedding model's are used."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("WELLKEPT_") or name.startswith("WELLKEPT_EMBEDDING_")
    }
    return kept | {f"WELLKEPT_{name}": value for name, value in {"DATA_DIR": str(folder), **settings}.items()}


@contextmanager
def running(**settings: str) -> Iterator[Service]:
    """Serve on SQLite with a worker."""
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder:
        environment = environment_for(folder, **settings)
        add_user = [*COMMAND, "add-user", "benchmark", "reader", "--role", "admin", "--print-key"]
        key = subprocess.check_output(add_user, env=environment, text=True).strip()
        headers = {"Authorization": f"Bearer {key}"}
        with (
            serving(environment) as (port, _),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client,
        ):
            yield Service(client)


@contextmanager
def serving(environment: dict[str, str], *options: str) -> Iterator[tuple[int, int]]:
    """The port and the process id of a server that answers."""
    port = _free_port()
    command = [*COMMAND, "serve", "--port", str(port), *options]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(lambda: _is_up(server, port), "The server", 120)
            yield port, server.pid
        except Exception:
            print(Path(log.name).read_text(), file=sys.stderr)
            raise
        finally:
            server.terminate()


def wait_for(ready: Callable[[], bool], what: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} took more than {seconds:.0f} seconds.")
        time.sleep(0.25)


def _is_up(server: subprocess.Popen[bytes], port: int) -> bool:
    if server.poll() is not None:
        raise RuntimeError(f"The server stopped with status {server.returncode}.")
    try:
        return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
