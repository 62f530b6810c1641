"""How a fault run's clients call the service, and what they have learned between them."""

import http.client
import json
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from benchmarks.fault_history import DISK_FULL, NO_ANSWER, Entry, Operation, Place, Version

HANGS_UP, GIVES_UP = 0.03, 0.2
PATIENCE_SECONDS = 300

Json = dict[str, Any]
Thing = TypeVar("Thing")


@dataclass
class Chat:
    """A conversation as its client keeps it. One client has it at a time."""

    name: str
    messages: list[Json] = field(default_factory=list)
    records: list[str] = field(default_factory=list)


class World:
    """What the clients share: the keys, and what they believe to stand in each scope."""

    def __init__(self, ports: Sequence[int], admin_keys: dict[str, str], recalls: float) -> None:
        self.ports, self.admin_keys, self.recalls = ports, admin_keys, recalls
        self.app_keys: dict[str, str] = {}
        self.source_keys: dict[str, str] = {}
        self.proxy_keys: dict[Place, str] = {}
        self.known: dict[Place, dict[str, Entry]] = defaultdict(dict)
        # Every record that a client has written there, whatever became of it.
        self.written: dict[Place, list[str]] = defaultdict(list)
        # The words of each note that no turn has said again yet, by its mark.
        self.unsaid: dict[Place, list[tuple[str, str]]] = defaultdict(list)
        # The chats that are free to go on, by scope and by the kind of operation that adds to them.
        self.chats: dict[tuple[Place, str], list[Chat]] = defaultdict(list)
        self.chat_names: dict[Place, list[str]] = defaultdict(list)
        self.uploads: list[tuple[Operation, list[str]]] = []
        self.assessments: list[Operation] = []

    def headers(self, place: Place) -> dict[str, str]:
        if place.owner is None:
            return bearer(self.admin_keys[place.tenant])
        return bearer(self.app_keys[place.tenant]) | {"X-On-Behalf-Of": place.owner}


class Caller:
    def __init__(self, world: World, seed: str) -> None:
        self.world, self.seed = world, seed
        self.chance = random.Random(seed)
        self.connections = [
            http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS) for port in world.ports
        ]

    def close(self) -> None:
        for connection in self.connections:
            connection.close()

    def set_up(self, tenant: str, method: str, path: str, body: Json) -> Json:
        """An admin's call that is no part of the history, and must succeed in the end."""
        operation = Operation(-1, "set up", Place(tenant, None, ""))
        if (answer := self.send(operation, path, body, method=method, repeatable=True)) is None:
            raise RuntimeError(f"{method} {path} was answered {operation.answers}.")
        return answer

    def send(
        self,
        operation: Operation,
        path: str,
        body: Json | bytes | None = None,
        *,
        method: str = "POST",
        headers: dict[str, str] | None = None,
        repeatable: bool = False,
    ) -> Json | None:
        """Try until there is an answer, under one Idempotency-Key, and return it if the operation was done.

        Some clients hang up and ask again at once, so that two copies race. Some give up, and never learn the outcome.
        """
        sent = {"Content-Type": "application/json"} | self.world.headers(operation.place) | (headers or {})
        sent |= {} if repeatable or method != "POST" else {"Idempotency-Key": str(operation.number)}
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        path = path if path.startswith("/v1/") else f"/api/v1{path}"
        hangs_up, gives_up = (not repeatable and self.chance.random() < share for share in (HANGS_UP, GIVES_UP))
        operation.began = first = time.monotonic()
        while time.monotonic() < first + PATIENCE_SECONDS:
            operation.began = time.monotonic() if repeatable else first
            connection = self.chance.choice(self.connections)
            status, answer = _exchange(connection, method, path, content, sent, hang_up=hangs_up)
            code = (answer.get("error") or answer).get("code", "") if status >= 400 else ""
            operation.answers.append(f"{status} {code}".strip() if status else NO_ANSWER)
            if 0 < status < 500:
                # After a lost answer, a 404 may be the replay of a write whose record has since been erased.
                if status < 300 or status == 409 or repeatable or len(operation.answers) == 1:
                    operation.ended, operation.outcome = time.monotonic(), "done" if status < 300 else "refused"
                return answer if status < 300 else None
            if gives_up:
                # The proxy stores a turn and its reply apart, and may have had room for the first.
                if operation.answers == [DISK_FULL] and operation.kind != "proxy":
                    operation.ended, operation.outcome = time.monotonic(), "refused"
                return None
            time.sleep(0 if hangs_up else min(0.02 * 2 ** min(len(operation.answers), 5), 0.5))
            hangs_up = False
        raise TimeoutError(f"{operation} had no answer in {PATIENCE_SECONDS} seconds.")


def _exchange(
    connection: http.client.HTTPConnection,
    method: str,
    path: str,
    body: bytes | None,
    headers: dict[str, str],
    *,
    hang_up: bool,
) -> tuple[int, Json]:
    """The status, which is 0 where none came or a stream broke off, and the JSON."""
    try:
        connection.request(method, path, body, headers)
        if not hang_up:
            response = connection.getresponse()
            content, kind = response.read(), response.getheader("Content-Type", "")
            if "event-stream" in kind and not content.rstrip().endswith(b"[DONE]"):
                return 0, {}
            return response.status, json.loads(content) if "json" in kind else {}
        # Long enough for the server to have read the request.
        time.sleep(0.005)
    except (OSError, http.client.HTTPException):
        pass
    connection.close()
    return 0, {}


def take(things: list[Thing]) -> Thing | None:
    """The oldest, which no other thread gets."""
    try:
        return things.pop(0)
    except IndexError:
        return None


def new_mark(operation: Operation) -> str:
    operation.marks.append(f"m{operation.number}x{len(operation.marks)}")
    return operation.marks[-1]


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def plain_id(text: str) -> str:
    return text.replace("-", "")


def version_of(pin: Json) -> Version:
    return Version(plain_id(pin["id"]), pin["version"])
