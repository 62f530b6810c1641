"""Recalls a second from one web process on PostgreSQL, for any checkout of Wellkept. It is reached only over HTTP."""

import asyncio
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
import psycopg
import uvloop

from benchmarks.service import COMMAND, Service, environment_for, serving
from benchmarks.speed_texts import Texts

PEOPLE = [f"person{number}" for number in range(8)]
MEMORIES_EACH, TURNS_EACH, TURNS_A_CHAT = 80, 20, 10
PURPOSE = "speed"


@dataclass(frozen=True)
class Process:
    port: int
    key: str

    def recalls_a_second(self, texts: Texts, seconds: float) -> float:
        """Each person keeps one recall under way."""

        async def everyone() -> int:
            return sum(await asyncio.gather(*(self._ask(person, texts, start + seconds) for person in PEOPLE)))

        start = time.perf_counter()
        return uvloop.run(everyone()) / (time.perf_counter() - start)

    async def _ask(self, person: str, texts: Texts, until: float) -> int:
        """HTTP by hand: a full client would take much of the processor time that the server needs."""
        head = (
            "POST /api/v1/contexts HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {self.key}\r\nX-On-Behalf-Of: {person}\r\nContent-Length: "
        ).encode()
        (reader, writer), count = await asyncio.open_connection("127.0.0.1", self.port), 0
        with closing(writer):
            while time.perf_counter() < until:
                content = json.dumps({"purpose": PURPOSE, "query": texts.question()}).encode()
                writer.write(b"%s%d\r\n\r\n%s" % (head, len(content), content))
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                answer = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
                if not headers.startswith(b"http/1.1 201") or b'"warnings":[]' not in answer:
                    raise RuntimeError(f"A recall answered {headers[9:12].decode()}: {answer.decode()}")
                count += 1
        return count


@contextmanager
def loaded(checkout: Path, folder: Path, postgresql_url: str) -> Iterator[Process]:
    """Serve this checkout on a database of its own, in which everyone has the same texts whatever the checkout."""
    with _database(postgresql_url) as url, chdir(checkout):
        environment = environment_for(folder, DATABASE_URL=url) | {"PYTHONPATH": str(checkout)}
        add_user = [*COMMAND, "add-user", "benchmark", "admin", "--role", "admin", "--print-key"]
        admin = {"Authorization": f"Bearer {subprocess.check_output(add_user, env=environment, text=True).strip()}"}
        with serving(environment, "--no-worker") as (port, _):
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=admin, timeout=60, trust_env=False
            ) as client:
                key = Service(client).call("POST", "/keys", {"kind": "app", "name": "Load"})["key"]
                client.headers["Authorization"] = f"Bearer {key}"
                _fill(Service(client))
            with psycopg.connect(url, autocommit=True) as database:
                database.execute("ANALYZE")
            yield Process(port, key)


def _fill(app: Service) -> None:
    """Save one record at a time, so that each has its vector with no worker."""
    texts = Texts(seed=2)
    for person in PEOPLE:
        app.client.headers["X-On-Behalf-Of"] = person
        for at, text in enumerate(texts.memories(TURNS_EACH + MEMORIES_EACH)):
            turn = {"kind": "message", "conversation": f"chat-{at // TURNS_A_CHAT}"} if at < TURNS_EACH else {}
            app.call("POST", "/records", {"purpose": PURPOSE, "text": text, **turn})


@contextmanager
def _database(postgresql_url: str) -> Iterator[str]:
    name = f"benchmark_{uuid4().hex}"
    with psycopg.connect(postgresql_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(postgresql_url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
