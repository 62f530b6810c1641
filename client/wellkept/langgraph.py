"""A LangGraph store that keeps its items in Wellkept."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Literal, TypeVar

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config
from langgraph.pregel import Pregel
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchOp,
    validate_op_namespace,
)

from wellkept import Client
from wellkept import langgraph_items as items
from wellkept.errors import Conflict, PendingReview
from wellkept.langgraph_tools import report, tool_node, watching
from wellkept.types import Context, ContextRecord, Record

__all__ = ["WellkeptStore", "tool_node"]

PAGE = 500
READ_TO_MEND = ("type", "role", "content", "tool_calls", "invalid_tool_calls", "tool_call_id", "additional_kwargs")
R = TypeVar("R", bound=Record)


class WellkeptStore(BaseStore):
    """Whose items these are is the client's to say, never a namespace's.

    To serve many people from one graph, give a function that returns the client for the present run.
    Writes count as a model's, and follow the rules of review. Give `origin="person"` only where no model writes.
    """

    supports_ttl = True

    def __init__(self, client: Client | Callable[[], Client], *, origin: Literal["model", "person"] = "model") -> None:
        self._client = client
        self.origin = origin
        self.ttl_config = {"refresh_on_read": False}

    @property
    def client(self) -> Client:
        client = self._client() if callable(self._client) else self._client
        if not isinstance(client, Client):
            raise TypeError("Give the store a wellkept.Client. It serves the async methods too.")
        if client.purpose is None:
            raise ValueError('Give the client a purpose, as in Client(url, key, purpose="assistant").')
        return client

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see what stood before the batch, and an item's last write wins."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = [None if isinstance(op, PutOp) else _Items(self.client).read(op) for op in ops]
        writes = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        failures: list[Exception] = []
        for op in writes.values():
            try:
                _Items(self.client).write(op, self.origin)
            except Exception as error:  # noqa: BLE001
                report(error)
                failures.append(error)
        if failures:
            raise failures[0]
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    @contextmanager
    def checked(self) -> Iterator[None]:
        """At its end, raise an `ExceptionGroup` of the writes that failed or wait, though something swallowed them."""
        with watching() as unsaved:
            yield
        if unsaved:
            raise ExceptionGroup("Some writes to Wellkept did not take effect", unsaved)

    def mend(self, messages: Sequence[Any]) -> list[BaseMessage]:
        """The messages as a model may be given them: less what was since corrected, cleared or erased."""
        given = convert_to_messages(messages)
        sent = [{name: value for name, value in message if name in READ_TO_MEND} for message in given]
        mended = self.client.mend(sent, conversation=_present_thread())
        for index in mended["changed"]:
            given[index] = given[index].model_copy(update=mended["messages"][index])
        return given

    def pre_model_hook(self, state: Any) -> dict[str, Any]:
        """For `create_react_agent`. It mends the model's input, and leaves the thread as it is."""
        return {"llm_input_messages": self.mend(state["messages"] if isinstance(state, Mapping) else state.messages)}

    def mend_thread(
        self, graph: Pregel[Any], config: RunnableConfig, *, key: str = "messages", as_node: str | None = None
    ) -> int:
        """Save a thread's mended messages as its next checkpoint, and count them. Older checkpoints do not change."""
        if changed := self._changed(graph.get_state(config).values.get(key, []), config):
            graph.update_state(config, {key: changed}, as_node)
        return len(changed)

    async def amend_thread(
        self, graph: Pregel[Any], config: RunnableConfig, *, key: str = "messages", as_node: str | None = None
    ) -> int:
        saved = (await graph.aget_state(config)).values.get(key, [])
        if changed := await asyncio.to_thread(self._changed, saved, config):
            await graph.aupdate_state(config, {key: changed}, as_node)
        return len(changed)

    def _changed(self, saved: Sequence[Any], config: RunnableConfig) -> list[BaseMessage]:
        if not all(getattr(message, "id", None) for message in saved):
            raise ValueError("A thread's messages are replaced by id, so its state must use add_messages.")
        # In a runnable, the thread's config is there for a function that chooses the client.
        mended = RunnableLambda(self.mend).invoke(saved, config)
        return [new for old, new in zip(saved, mended, strict=True) if new is not old]

    def outdated(self, thread_id: object) -> list[Context]:
        """The contexts that this thread read and that no longer hold. A pause of recall counts only while it lasts."""
        client = self.client
        paused = client.recall(only={"ids": []}, history="none")["recall"] == "paused"
        read = client.pages("/contexts", purpose=client.purpose, conversation=str(thread_id), limit=PAGE)
        return [context for context in read if context["changed"] or (paused and context["records"])]


def _present_thread() -> str | None:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _one_per_key(records: Iterable[R]) -> Iterator[R]:
    """Two API keys can each have a first write to a key approved."""
    seen = set()
    for record in records:
        if record["key"] not in seen:
            seen.add(record["key"])
            yield record


class _Items:
    """One person's items, for one operation. Every value that it returns has come through a context."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.thread = _present_thread()

    def read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if min(op.limit, op.offset) < 0:
            raise ValueError("limit and offset cannot be negative.")
        if isinstance(op, SearchOp):
            return [items.search_item(record, record["score"]) for record in self._search(op)]
        return self._namespaces(op)

    def _context(self, query: str | None = None, limit: int = PAGE, **only: Any) -> Context:
        return self.client.recall(query, limit=limit, only=only, conversation=self.thread, history="none")

    def _recall(self, query: str | None = None, limit: int = PAGE, **only: Any) -> list[ContextRecord]:
        return [record for record in self._context(query, limit, **only)["records"] if not record["shared"]]

    def _list(self, **filters: Any) -> Iterator[Record]:
        return self.client.records(shared=False, order="changed", limit=PAGE, **filters)

    def _get(self, op: GetOp) -> Item | None:
        found = self._recall(key=items.record_key(op.namespace, op.key))
        return (
            items.item(max(found, key=lambda record: datetime.fromisoformat(record["updated_at"]))) if found else None
        )

    def _search(self, op: SearchOp) -> list[ContextRecord]:
        """What Wellkept finds relevant, best first; then the rest, newest first and with no score."""
        items.check_filter(op.filter)
        prefix, end = items.key_prefix(op.namespace_prefix), op.offset + op.limit

        def wanted(record: Record) -> bool:
            return items.matches(items.value_of(record), op.filter or {})

        candidates: Iterable[Record] = filter(wanted, _one_per_key(self._list(key_prefix=prefix, usable=True)))
        ranked: list[ContextRecord] = []
        if op.query and op.query.strip():
            ids = None
            if op.filter:
                candidates = list(candidates)
                ids = [record["id"] for record in candidates]
            ranked = list(_one_per_key(self._recall(op.query, min(end, PAGE), key_prefix=prefix, ids=ids)))
        taken = {record["key"] for record in ranked}
        if not op.filter and end <= PAGE:
            # The usual case needs no list, whose cost grows with the namespace.
            newest = _one_per_key(self._recall(limit=end, key_prefix=prefix)) if len(ranked) < end else ()
            return [*ranked, *(record for record in newest if record["key"] not in taken)][op.offset : end]
        others = (record["id"] for record in candidates if record["key"] not in taken)
        rest = islice(others, max(op.offset - len(ranked), 0), end - len(ranked))
        page = ranked[op.offset :]
        while chunk := list(islice(rest, PAGE)):
            found = {record["id"]: record for record in self._recall(key_prefix=prefix, ids=chunk)}
            page += [found[each] for each in chunk if each in found]
        return list(filter(wanted, page))

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        every = {items.address(record)[0] for record in self._list(key_prefix=items.key_prefix(()), usable=True)}
        fitting = (each for each in every if all(items.fits(each, rule) for rule in op.match_conditions or ()))
        return sorted({each[: op.max_depth] for each in fitting})[op.offset : op.offset + op.limit]

    def write(self, op: PutOp, origin: str) -> None:
        key = items.record_key(op.namespace, op.key)
        if op.value is None:
            proposals = self._erase(list(self._list(key=key)), propose=origin == "model")
        else:
            expires_at = None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl)
            proposals = [self._put(key, items.content(op.value) | {"expires_at": expires_at}, origin)]
        if proposal := next(filter(None, proposals), None):
            link = self.client.review_url(proposal)
            raise PendingReview(proposal, f"Nothing has changed yet: this waits for review at {link}")

    def _erase(self, records: list[Record], *, propose: bool) -> list[Any]:
        # An agent key is shown no record during a recall pause, which must not pass for "it is gone".
        if not records and self._context(ids=[])["recall"] == "paused":
            raise Conflict("Nothing was deleted: recall is paused, and no such item can be seen.")
        return [self.client.erase(record, propose=propose).get("proposal") for record in records]

    def _put(self, key: str, fields: dict[str, Any], origin: str) -> str | None:
        # A correction belongs to a conversation by way of its context.
        context = self._context(ids=[]) if self.thread else None
        return self.client.remember(
            key=key, replace=True, origin=origin, conversation=self.thread, context=context, **fields
        )["proposal"]
