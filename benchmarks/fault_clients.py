"""The clients of a fault run. They act on what they have been told, which the others keep making out of date."""

import http.client
import json
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from benchmarks.fault_database import MARK
from benchmarks.fault_history import DISK_FULL, NO_ANSWER, Entry, Operation, Place, Version

TENANTS = ("mesa", "cedar")
PEOPLE = ("alice", "bob", "chen")
# Every so many changes all move on to a new purpose, which keeps scopes small and the old ones as evidence.
CHANGES_A_PURPOSE = 216
RECALLS = {"recall": 4, "recall_all": 1}
CHANGES = {
    "write": 17,
    "batch": 4,
    "derive": 10,
    "summarise": 5,
    "correct": 13,
    "clear": 5,
    "erase": 5,
    "clear_scope": 0.5,
    "erase_scope": 0.5,
}
MAY_BE_SHARED = ("write", "batch", "derive", "correct", "clear", "erase")
TOPICS = ("garden", "train", "budget", "kitchen", "piano", "harbour", "lecture", "parcel")
SHARED, HANGS_UP, GIVES_UP = 0.12, 0.03, 0.2
PATIENCE_SECONDS = 600

Json = dict[str, Any]


class World:
    """What the clients share: the keys, and the records that they believe to stand in each scope."""

    def __init__(self, ports: Sequence[int], admin_keys: dict[str, str], recalls: float) -> None:
        self.ports, self.admin_keys, self.recalls = ports, admin_keys, recalls
        self.app_keys: dict[str, str] = {}
        self.known: dict[Place, dict[str, Entry]] = defaultdict(dict)

    def headers(self, place: Place) -> dict[str, str]:
        if place.owner is None:
            return {"Authorization": f"Bearer {self.admin_keys[place.tenant]}"}
        return {"Authorization": f"Bearer {self.app_keys[place.tenant]}", "X-On-Behalf-Of": place.owner}


class Client:
    def __init__(self, world: World, seed: str) -> None:
        self.world, self.seed = world, seed
        self.chance = random.Random(seed)
        self.connections = [
            http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS) for port in world.ports
        ]

    def close(self) -> None:
        for connection in self.connections:
            connection.close()

    def enrol(self) -> None:
        """The same handles in both tenants, and an app key for each tenant."""
        for tenant in TENANTS:
            admin, connection = self.world.headers(Place(tenant, None, "")), self.connections[0]
            for handle in PEOPLE:
                _exchange(connection, "PUT", f"/people/{handle}", {"role": "member"}, admin)
            made = _exchange(connection, "POST", "/keys", {"kind": "app", "name": "Faults"}, admin)[1]
            self.world.app_keys[tenant] = made["key"]

    def perform(self, number: int) -> Operation:
        chance = self.chance = random.Random(f"{self.seed} {number}")
        mix = RECALLS if chance.random() < self.world.recalls else CHANGES
        [kind] = chance.choices(list(mix), list(mix.values()))
        purpose = int(number * (1 - self.world.recalls) / CHANGES_A_PURPOSE)
        place = Place(chance.choice(TENANTS), chance.choice(PEOPLE), f"p{purpose}")
        if kind in MAY_BE_SHARED and chance.random() < SHARED:
            place = place.shared
        operation = Operation(number, kind, place)
        own = list(self.world.known[place].values())
        written = [entry for entry in own if not entry.summary]
        if kind in RECALLS:
            self.recall(operation)
        elif kind in ("clear_scope", "erase_scope"):
            if self._send(operation, f"/scopes/{place.purpose}/{kind.partition('_')[0]}", {}):
                self.world.known[place].clear()
        elif kind in ("write", "batch") or not written:
            operation.kind = "batch" if kind == "batch" else "write"
            self._write(operation, [])
        elif kind == "derive":
            self._write(operation, self._sources(place))
        elif kind == "summarise":
            self._summarise(operation, self._sources(place))
        elif kind == "correct":
            self._correct(operation, chance.choice(written))
        else:
            self._remove(operation, self._some(own, chance.choice([1, 1, 3])))
        return operation

    def recall(self, operation: Operation) -> None:
        place = operation.place
        asked = {"limit": 500} if operation.kind == "recall_all" else {"query": self.chance.choice(TOPICS)}
        if not (context := self._send(operation, "/contexts", {"purpose": place.purpose, **asked}, repeatable=True)):
            return
        for record in context["records"]:
            entry = Entry(
                _version(record),
                tuple(MARK.findall(record["text"])),
                tuple(map(_version, record["depends_on"])),
                summary=record["kind"] == "summary",
            )
            operation.entries.append(entry)
            self.world.known[place.shared if record["shared"] else place][entry.version.id] = entry
        operation.block = MARK.findall(context["text"])
        operation.omitted = [_id(each["id"]) for each in context["omitted"]]

    def _some(self, entries: list[Entry], most: int) -> list[Entry]:
        return self.chance.sample(entries, min(most, len(entries)))

    def _sources(self, place: Place) -> list[Entry]:
        within_reach = self.world.known[place.shared] | self.world.known[place]
        return self._some(list(within_reach.values()), self.chance.randint(1, 3))

    def _content(self, operation: Operation, parents: Sequence[Entry]) -> Json:
        """A new text. It quotes its parents' marks, so that their words can be followed whatever links are kept."""
        operation.marks.append(f"m{operation.number}x{len(operation.marks)}")
        operation.parents = [parent.version for parent in parents]
        quoted = [parent.marks[0] for parent in parents if not parent.summary]
        text = " ".join(["Note", operation.marks[-1], "on the", self.chance.choice(TOPICS), *quoted]) + "."
        pins = [{"id": version.id, "version": version.number} for version in operation.parents]
        return {"text": text, "origin": "person", "depends_on": pins}

    def _write(self, operation: Operation, parents: Sequence[Entry]) -> None:
        place, batch = operation.place, operation.kind == "batch"
        # An episode has no twins, so one that was written twice shows.
        kind = "reference" if place.owner is None else "inference" if parents else "episode"
        fixed = {"purpose": place.purpose, "shared": place.owner is None, "kind": kind}
        records = [fixed | self._content(operation, parents) for _ in range(self.chance.randint(2, 5) if batch else 1)]
        path, body = ("/records/batch", {"records": records}) if batch else ("/records", records[0])
        if answer := self._send(operation, path, body):
            # A replay shows today's version, which may be a later one.
            self._note(operation, [Version(_id(each["id"]), 1) for each in (answer["results"] if batch else [answer])])
        elif parents:
            self._forget(place, parents)

    def _correct(self, operation: Operation, target: Entry) -> None:
        record, version = target.version
        operation.targets = [record]
        others = self._sources(operation.place) if self.chance.random() < 0.3 else []
        body = self._content(operation, [each for each in others if each.version.id != record])
        if self._send(operation, f"/records/{record}/corrections", body | {"expected_version": version}):
            self._note(operation, [Version(record, version + 1)])
        else:
            self._forget(operation.place, [target])

    def _summarise(self, operation: Operation, sources: Sequence[Entry]) -> None:
        operation.targets = [source.version.id for source in sources]
        if answer := self._send(
            operation, "/summaries", {"purpose": operation.place.purpose, "records": operation.targets}
        ):
            operation.job = _id(answer["job"])
        else:
            self._forget(operation.place, sources)

    def _remove(self, operation: Operation, targets: Sequence[Entry]) -> None:
        operation.targets = [target.version.id for target in targets]
        self._send(operation, f"/records/{operation.kind}", {"records": operation.targets})
        self._forget(operation.place, targets)

    def _note(self, operation: Operation, made: list[Version]) -> None:
        operation.made = made
        for version, mark in zip(made, operation.marks, strict=True):
            self.world.known[operation.place][version.id] = Entry(version, (mark,))

    def _forget(self, place: Place, entries: Sequence[Entry]) -> None:
        """A later recall brings back those that still stand."""
        for entry in entries:
            self.world.known[place].pop(entry.version.id, None)

    def _send(self, operation: Operation, path: str, body: Json, *, repeatable: bool = False) -> Json | None:
        """Try until there is an answer, under one Idempotency-Key, and return it if the operation was done.

        Some clients hang up and ask again at once, so that two copies race. Some give up, and never learn the outcome.
        """
        headers = self.world.headers(operation.place)
        headers |= {} if repeatable else {"Idempotency-Key": str(operation.number)}
        hangs_up, gives_up = (not repeatable and self.chance.random() < share for share in (HANGS_UP, GIVES_UP))
        operation.began = first = time.monotonic()
        while time.monotonic() < first + PATIENCE_SECONDS:
            operation.began = time.monotonic() if repeatable else first
            connection = self.chance.choice(self.connections)
            status, answer = _exchange(connection, "POST", path, body, headers, hang_up=hangs_up)
            operation.answers.append(f"{status} {answer.get('code', '')}".strip() if status else NO_ANSWER)
            if 0 < status < 500:
                # After a lost answer, a 404 may be the replay of a write whose record has since been erased.
                if status < 300 or status == 409 or len(operation.answers) == 1:
                    operation.ended, operation.outcome = time.monotonic(), "done" if status < 300 else "refused"
                return answer if status < 300 else None
            if gives_up:
                if operation.answers == [DISK_FULL]:
                    operation.ended, operation.outcome = time.monotonic(), "refused"
                return None
            time.sleep(0 if hangs_up else min(0.02 * 2 ** min(len(operation.answers), 5), 0.5))
            hangs_up = False
        raise TimeoutError(f"{operation} had no answer in {PATIENCE_SECONDS} seconds.")


def _exchange(
    connection: http.client.HTTPConnection,
    method: str,
    path: str,
    body: Json,
    headers: dict[str, str],
    *,
    hang_up: bool = False,
) -> tuple[int, Json]:
    """The status, which is 0 where none came, and the JSON."""
    try:
        sent = headers | {"Content-Type": "application/json"}
        connection.request(method, f"/api/v1{path}", json.dumps(body).encode(), sent)
        if not hang_up:
            response = connection.getresponse()
            content = response.read()
            return response.status, json.loads(content) if "json" in response.getheader("Content-Type", "") else {}
        # Long enough for the server to have read the request.
        time.sleep(0.005)
    except (OSError, http.client.HTTPException):
        pass
    connection.close()
    return 0, {}


def _id(text: str) -> str:
    return text.replace("-", "")


def _version(pin: Json) -> Version:
    return Version(_id(pin["id"]), pin["version"])
