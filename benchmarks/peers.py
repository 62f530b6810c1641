"""One exercise in correcting and forgetting, on Wellkept and three libraries. Prints what it sees as a table.

    python -m benchmarks.peers

No model is called, and nothing leaves this machine.
"""

import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from wellkept import Client
from wellkept.errors import CapturePaused, NotFound

from benchmarks.offline import keep_peers_offline
from benchmarks.service import running

WRONG, RIGHT = "The workshop is on Thursday.", "The workshop is on Friday."
SUMMARY, LATER = "In short, the workshop comes a day after Wednesday.", "The workshop is in Porto."
QUERY = "workshop"
DIMENSIONS = 64
ABSENT = "no call"


def embed(text: str, *_: object) -> list[float]:
    """A stand-in embedder: counts of hashed words."""
    slots = [zlib.crc32(word.strip(".,").encode()) % DIMENSIONS for word in text.lower().split()]
    return [float(slots.count(slot)) for slot in range(DIMENSIONS)]


class System(ABC):
    """Alice's memory in one system. A step that the system has no call for raises NotImplementedError."""

    title: str
    package: str

    def __init__(self, folder: Path, closing: ExitStack) -> None:
        self.folder, self.closing = folder, closing
        self.open()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def store(self, text: str, source: str | None = None) -> str: ...

    @abstractmethod
    def correct(self, item: str, text: str) -> None: ...

    @abstractmethod
    def erase(self, item: str) -> None: ...

    @abstractmethod
    def recalled(self, person: str = "alice") -> str: ...

    @abstractmethod
    def holds(self, item: str) -> bool: ...

    def restart(self) -> None:
        """Wellkept's server ends and a new process starts. A library is built anew on the same files."""
        self.closing.close()
        self.open()

    def history(self, item: str) -> str:
        raise NotImplementedError

    def read_as(self, person: str, item: str) -> str:
        raise NotImplementedError

    def pause(self, switch: str, paused: bool) -> None:
        raise NotImplementedError


class Wellkept(System):
    title, package = "Wellkept", "wellkept"

    def open(self) -> None:
        service = self.closing.enter_context(running(DATA_DIR=str(self.folder), EMBEDDING_MODEL="none"))
        key = service.call("POST", "/keys", {"kind": "app", "name": "Comparison"})["key"]
        self.alice = self.closing.enter_context(Client(str(service.client.base_url), key, person="alice", purpose="p"))

    def store(self, text: str, source: str | None = None) -> str:
        drawn: Any = {"kind": "summary", "depends_on": [{"id": source, "version": 1}]} if source else {}
        try:
            return self.alice.remember(text, **drawn)["id"]
        except CapturePaused:
            return ""

    def correct(self, item: str, text: str) -> None:
        self.alice.correct(self.alice.get(item), text)

    def erase(self, item: str) -> None:
        self.alice.erase(item)

    def recalled(self, person: str = "alice") -> str:
        return self.alice.acting_for(person).recall(QUERY)["text"]

    def history(self, item: str) -> str:
        try:
            return str(list(self.alice.pages(f"/records/{item}/history")))
        except NotFound:
            return ""

    def read_as(self, person: str, item: str) -> str:
        try:
            return str(self.alice.acting_for(person).get(item))
        except NotFound:
            return ""

    def holds(self, item: str) -> bool:
        return bool(self.read_as("alice", item))

    def pause(self, switch: str, paused: bool) -> None:
        self.alice.request("PATCH", "/me", json={f"{switch}_paused": paused})


class Mem0(System):
    """Its `get` takes an id and no user."""

    title, package = "mem0 `Memory`", "mem0ai"

    def open(self) -> None:
        from mem0 import Memory

        unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}}
        vectors = {"path": str(self.folder / "vectors"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        self.memory = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": vectors},
                "history_db_path": str(self.folder / "history.db"),
            }
        )
        self.memory.embedding_model = SimpleNamespace(embed=embed)
        self.closing.callback(self.memory.close)
        self.closing.callback(self.memory.vector_store.client.close)

    def store(self, text: str, source: str | None = None) -> str:
        metadata = {"source": source} if source else None
        return str(self.memory.add(text, user_id="alice", metadata=metadata, infer=False)["results"][0]["id"])

    def correct(self, item: str, text: str) -> None:
        self.memory.update(item, text)

    def erase(self, item: str) -> None:
        self.memory.delete(item)

    def recalled(self, person: str = "alice") -> str:
        return " ".join(each["memory"] for each in self.memory.search(QUERY, filters={"user_id": person})["results"])

    def holds(self, item: str) -> bool:
        return self.memory.get(item) is not None

    def history(self, item: str) -> str:
        return str(self.memory.history(item))


class LangGraph(System):
    """With no vector index, which some Python builds cannot load, a search lists the namespace."""

    title, package = "LangGraph `SqliteStore`", "langgraph-checkpoint-sqlite"

    def open(self) -> None:
        from langgraph.store.sqlite import SqliteStore

        self.items = self.closing.enter_context(SqliteStore.from_conn_string(str(self.folder / "store.db")))

    def store(self, text: str, source: str | None = None) -> str:
        self.items.put(("alice",), item := str(uuid4()), {"content": text, "source": source})
        return item

    def correct(self, item: str, text: str) -> None:
        self.items.put(("alice",), item, {"content": text})

    def erase(self, item: str) -> None:
        self.items.delete(("alice",), item)

    def recalled(self, person: str = "alice") -> str:
        return " ".join(each.value["content"] for each in self.items.search((person,), query=QUERY))

    def holds(self, item: str) -> bool:
        return self.items.get(("alice",), item) is not None

    def read_as(self, person: str, item: str) -> str:
        return str(self.items.get((person,), item))


class LlamaIndex(System):
    """It keeps a list of messages for each session, so a change is made by setting the list anew."""

    title, package = "LlamaIndex `Memory`", "llama-index-core"

    def open(self) -> None:
        from llama_index.core.memory import Memory

        address = f"sqlite+aiosqlite:///{self.folder / 'chat.db'}"
        self.sessions = {
            person: Memory.from_defaults(session_id=person, async_database_uri=address, tokenizer_fn=str.split)
            for person in ("alice", "bob")
        }

    def store(self, text: str, source: str | None = None) -> str:
        from llama_index.core.llms import ChatMessage

        extra = {"id": str(uuid4()), "source": source}
        self.sessions["alice"].put(ChatMessage(role="user", content=text, additional_kwargs=extra))
        return str(extra["id"])

    def correct(self, item: str, text: str) -> None:
        messages = self.sessions["alice"].get_all()
        next(each for each in messages if each.additional_kwargs["id"] == item).content = text
        self.sessions["alice"].set(messages)

    def erase(self, item: str) -> None:
        memory = self.sessions["alice"]
        memory.set([each for each in memory.get_all() if each.additional_kwargs["id"] != item])

    def recalled(self, person: str = "alice") -> str:
        return " ".join(each.content or "" for each in self.sessions[person].get(input=QUERY))

    def holds(self, item: str) -> bool:
        return any(each.additional_kwargs["id"] == item for each in self.sessions["alice"].get_all())


def exercise(system: System) -> dict[str, str]:
    seen: dict[str, str] = {}

    def note(question: str, look: Callable[[], bool]) -> None:
        try:
            seen[question] = "yes" if look() else "no"
        except NotImplementedError:
            seen[question] = ABSENT

    def after_restart() -> bool:
        system.restart()
        return RIGHT in system.recalled()

    def while_paused(switch: str) -> bool:
        system.pause(switch, True)
        if switch == "capture":
            system.store(LATER)
        hidden = (LATER if switch == "capture" else RIGHT) not in system.recalled()
        system.pause(switch, False)
        return hidden

    report = system.store(WRONG)
    summary = system.store(SUMMARY, report)
    note("The report and its summary are recalled", lambda: all(t in system.recalled() for t in (WRONG, SUMMARY)))
    system.correct(report, RIGHT)
    note("Corrected: the new words are recalled", lambda: RIGHT in system.recalled())
    note("The new words outlive a restart", after_restart)
    note("The wrong report has left recall", lambda: WRONG not in system.recalled())
    note("Its summary has left recall", lambda: SUMMARY not in system.recalled())
    note("The earlier wording is in a history", lambda: WRONG in system.history(report))
    note("Pausing recall hides the report", lambda: while_paused("recall"))
    note("Pausing capture keeps a new one out", lambda: while_paused("capture"))
    note("Another person's recall leaves it out", lambda: RIGHT not in system.recalled("bob"))
    note("Reading its id as another person gives nothing", lambda: RIGHT not in system.read_as("bob", report))
    system.erase(report)
    note("Erased: the report has left recall", lambda: RIGHT not in system.recalled())
    note("Its summary is erased with it", lambda: not system.holds(summary))
    note(
        "The report's words have left the history", lambda: all(t not in system.history(report) for t in (WRONG, RIGHT))
    )
    return seen


def main() -> None:
    columns = {}
    with tempfile.TemporaryDirectory(prefix="wellkept-peers-") as root:
        keep_peers_offline(root)
        for kind in (Wellkept, Mem0, LangGraph, LlamaIndex):
            with ExitStack() as closing:
                system = kind(Path(tempfile.mkdtemp(dir=root)), closing)
                columns[f"{kind.title} ({kind.package} {version(kind.package)})"] = exercise(system)
    print(f"| Observed | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for question in next(iter(columns.values())):
        print(f"| {question} | {' | '.join(seen[question] for seen in columns.values())} |")


if __name__ == "__main__":
    main()
