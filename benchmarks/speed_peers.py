"""The peers of the speed benchmark: in process, with Wellkept's embedder and the same texts. Needs Django set up."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import numpy as np

from memoryapp.search import embedder

# What a recall gives by default: ten memories and ten earlier turns.
LIMIT = 20
PUTS_AT_ONCE = 100
_INDEXES = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexdef NOT LIKE 'CREATE UNIQUE%%'"


class Vectors:
    """A stored text's vector is looked up. A query's is made on the spot, as Wellkept's is."""

    def __init__(self, known: dict[str, bytes]) -> None:
        self.texts = list(known)
        self._known = {text: _unit(vector) for text, vector in known.items()}
        self._matrix = np.array(list(self._known.values()), np.float32)
        self.dimensions = self._matrix.shape[1]

    def of(self, text: str, *_: object) -> list[float]:
        return self._known.get(text) or _unit(embedder.embed([text])[0] or b"")

    def nearest(self, query: str) -> set[str]:
        return {self.texts[at] for at in np.argsort(self._matrix @ np.array(self.of(query), np.float32))[-LIMIT:]}


def _unit(vector: bytes) -> list[float]:
    wide = np.frombuffer(vector, np.int8).astype(np.float32)
    return list((wide / np.linalg.norm(wide)).tolist())


class LangGraph:
    def __init__(self, store: Any) -> None:
        self._store = store

    def add(self, texts: Iterable[str]) -> None:
        from langgraph.store.base import PutOp

        puts = [PutOp(("reader",), str(uuid4()), {"text": text}) for text in texts]
        for at in range(0, len(puts), PUTS_AT_ONCE):
            self._store.batch(puts[at : at + PUTS_AT_ONCE])

    def search(self, query: str) -> list[str]:
        return [item.value["text"] for item in self._store.search(("reader",), query=query, limit=LIMIT)]


@contextmanager
def langgraph(folder: Path, vectors: Vectors) -> Iterator[LangGraph]:
    import pysqlite3  # Some builds of Python's own module cannot load the vector extension.
    from langgraph.store.sqlite import SqliteStore

    index: Any = {"dims": vectors.dimensions, "embed": lambda texts: list(map(vectors.of, texts))}
    with closing(pysqlite3.connect(folder / "langgraph.db", check_same_thread=False, isolation_level=None)) as file:
        file.execute("PRAGMA synchronous=OFF")  # Only its searches are timed.
        store = SqliteStore(file, index=index | {"text_fields": ["text"]})
        store.setup()
        yield LangGraph(store)


class Mem0:
    def __init__(self, memory: Any, vectors: Vectors) -> None:
        self._memory, self._vectors = memory, vectors

    def add(self, texts: Iterable[str]) -> None:
        """Have mem0 make its rows, then insert them together and build its own indexes again, which is quicker."""
        first, *others = texts
        self._memory.add(first, user_id="reader", infer=False)
        store, rows = self._memory.vector_store, []
        with patch.object(store, "insert", lambda vectors, payloads, ids: rows.append((*vectors, *payloads, *ids))):
            for text in others:
                self._memory.add(text, user_id="reader", infer=False)
        with store.connection_pool.connection() as database:
            indexes = database.execute(_INDEXES, [store.collection_name]).fetchall()
            for name, _ in indexes:
                database.execute(f"DROP INDEX {name}")
        vectors, payloads, ids = map(list, zip(*rows, strict=True))
        store.insert(vectors=vectors, payloads=payloads, ids=ids)
        with store.connection_pool.connection() as database:
            for _, definition in indexes:
                database.execute(definition)
            database.execute(f"ANALYZE {store.collection_name}")

    def search(self, query: str) -> list[str]:
        found = self._memory.search(query, filters={"user_id": "reader"}, top_k=LIMIT)
        return [each["memory"] for each in found["results"]]

    def nearest(self, query: str) -> list[str]:
        """What its vector store hands to its ranking, for which it asks for four times the limit."""
        found = self._memory.vector_store.search(query, self._vectors.of(query), 4 * LIMIT, {"user_id": "reader"})
        return [each.payload["data"] for each in found]


@contextmanager
def mem0(vectors: Vectors, postgresql_url: str) -> Iterator[Mem0]:
    """On pgvector, with its default settings."""
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}}
    table = {"embedding_model_dims": vectors.dimensions, "collection_name": f"benchmark_{uuid4().hex}"}
    store = {"provider": "pgvector", "config": {"connection_string": postgresql_url} | table}
    history = ":memory:"  # Only its searches are timed.
    memory = Memory.from_config({"llm": unused, "embedder": unused, "vector_store": store, "history_db_path": history})
    memory.embedding_model = SimpleNamespace(embed=vectors.of)
    with closing(memory), closing(memory.vector_store.connection_pool):
        try:
            yield Mem0(memory, vectors)
        finally:
            memory.vector_store.delete_col()
