"""What a trial of a limit is, and how the service is called and measured during one. Linux only: it reads /proc."""

import http.client
import json
import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeVar

from benchmarks.service import BATCH, wait_for

BLOCK_BYTES = 2**20
Attempt = TypeVar("Attempt", bound=Callable[["Api", int], object])


@dataclass(frozen=True)
class Limit:
    """`attempt` is called with each of the two amounts. The second must be refused, in words that hold `cause`."""

    what: str
    stated: str
    attempt: Callable[["Api", int], object]
    under: int
    over: int
    cause: str


LIMITS: list[Limit] = []


def limit(what: str, stated: str, under: int, over: int, cause: str) -> Callable[[Attempt], Attempt]:
    def register(attempt: Attempt) -> Attempt:
        LIMITS.append(Limit(what, stated, attempt, under, over, cause))
        return attempt

    return register


class Refused(Exception):
    """A 4xx, or an import or job that failed, with the service's own words."""


@dataclass
class Cost:
    """`wait` is the longest that another person's write took meanwhile, counted in the service's CPU time."""

    seconds: float = 0
    cpu: float = 0
    megabytes: float = 0
    wait: float = 0


class Processes:
    """The server and its worker."""

    def __init__(self, pid: int) -> None:
        self.folders = list(self._tree(Path(f"/proc/{pid}")))

    def _tree(self, folder: Path) -> Iterator[Path]:
        yield folder
        for children in folder.glob("task/*/children"):
            for pid in children.read_text().split():
                yield from self._tree(Path(f"/proc/{pid}"))

    def cpu(self) -> float:
        times = ((folder / "stat").read_text().rpartition(")")[2].split()[11:13] for folder in self.folders)
        return sum(map(int, chain(*times))) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, measure: str) -> float:
        """Of the largest of them."""
        statuses = ((folder / "status").read_text() for folder in self.folders)
        return max(int(status.partition(f"{measure}:")[2].split()[0]) for status in statuses) * 1024 / 10**6

    def forget_peaks(self) -> None:
        for folder in self.folders:
            (folder / "clear_refs").write_text("5")


@dataclass
class Api:
    """Calls the service as an admin, in a purpose that no other attempt uses."""

    port: int
    key: str
    bystanders_key: str
    processes: Processes
    purpose: str
    patience: float
    cost: Cost = field(default_factory=Cost)

    def send(self, method: str, path: str, blocks: Iterable[bytes], headers: dict[str, str]) -> Any:
        """Like curl, it stops sending once it has an answer. With no Content-Length, the blocks go as chunks."""
        chunked = "Content-Length" not in headers
        usual = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.patience)) as connection:
            connection.putrequest(method, path)
            for name, value in (usual | headers | ({"Transfer-Encoding": "chunked"} if chunked else {})).items():
                connection.putheader(name, value)
            connection.endheaders()
            with suppress(BrokenPipeError, ConnectionResetError):
                for block in chain(blocks, [b""]):
                    if select.select([connection.sock], [connection.sock], [], self.patience)[0]:
                        break
                    connection.send(b"%x\r\n%b\r\n" % (len(block), block) if chunked else block)
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 500:
            raise RuntimeError(f"{method} {path} answered {response.status}: {answer[:300]!r}")
        if response.status >= 400:
            raise Refused(answer.decode()[:300])
        return json.loads(answer) if "json" in response.getheader("Content-Type", "") and answer else None

    def call(self, method: str, path: str, body: Any = None, **headers: str) -> Any:
        """A path without its first slash is under /api/v1. A body of bytes goes as it is."""
        data = body if isinstance(body, bytes) else json.dumps(body or {}, separators=(",", ":")).encode()
        path = path if path.startswith("/") else f"/api/v1/{path}"
        return self.send(method, path, [data], {"Content-Length": str(len(data)), **headers})

    def attempt(self, method: str, path: str, body: Any = None, **headers: str) -> Any:
        with self.measured():
            return self.call(method, path, body, **headers)

    def store(self, texts: list[str], batch: int = BATCH, **fields: Any) -> list[dict[str, Any]]:
        records = [{"purpose": self.purpose, "text": text, **fields} for text in texts]
        batches = (records[at : at + batch] for at in range(0, len(records), batch))
        return [row for each in batches for row in self.call("POST", "records/batch", {"records": each})["results"]]

    def upload(self, blocks: Iterable[bytes], size: int) -> str:
        """The import's id, once its file has been read."""
        part = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
        head = f"{part.format('purpose', '')}{self.purpose}\r\n{part.format('file', '; filename=file')}".encode()
        tail = b"\r\n--edge--\r\n"
        length = str(len(head) + size + len(tail))
        headers = {"Content-Type": "multipart/form-data; boundary=edge", "Content-Length": length}
        started = self.send("POST", "/api/v1/imports", chain([head], blocks, [tail]), headers)
        self.await_end(f"imports/{started['id']}", "ready")
        return str(started["id"])

    def await_end(self, path: str, status: str) -> None:
        def ended() -> bool:
            found = self.call("GET", path)
            if found["status"] == "failed":
                raise Refused(found["error"])
            if found["status"] != status:
                time.sleep(1)
            return bool(found["status"] == status)

        wait_for(ended, path, self.patience)

    @contextmanager
    def measured(self) -> Iterator[None]:
        """Add what the service spends during the block to `cost`."""
        over, faults = threading.Event(), list[Exception]()
        bystander = threading.Thread(target=self._keep_writing, args=[over, faults])
        self.processes.forget_peaks()
        began, spent = time.monotonic(), self.processes.cpu()
        bystander.start()
        try:
            yield
        finally:
            self.cost.seconds += time.monotonic() - began
            over.set()
            bystander.join()
            self.cost.cpu += self.processes.cpu() - spent
            self.cost.megabytes = max(self.cost.megabytes, self.processes.megabytes("VmHWM"))
            if faults:
                raise RuntimeError(f"Another person could not write: {faults[0]}")

    def _keep_writing(self, over: threading.Event, faults: list[Exception]) -> None:
        while not over.wait(0.5):
            spent, record = self.processes.cpu(), {"purpose": "other", "text": f"It is {time.time()}."}
            try:
                self.call("POST", "records", record, Authorization=f"Bearer {self.bystanders_key}")
            except (OSError, RuntimeError, Refused) as fault:
                faults.append(fault)
            self.cost.wait = max(self.cost.wait, self.processes.cpu() - spent)


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def filler(size: int, byte: bytes = b" ") -> Iterator[bytes]:
    block = byte * BLOCK_BYTES
    return (block[: size - at] for at in range(0, size, BLOCK_BYTES))
