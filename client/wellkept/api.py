"""What a client can do, written once for both clients."""

import copy
from collections.abc import Callable, Iterable, Mapping
from time import monotonic
from typing import Any, ClassVar, Literal, Self, Unpack
from urllib.parse import quote
from uuid import UUID, uuid4

import httpx

from wellkept.drivers import operation
from wellkept.errors import Forbidden, TimedOut
from wellkept.exchange import Plan, encode, exchange, segment
from wellkept.fields import (
    Correction,
    NewContext,
    NewMessages,
    NewPanelLink,
    NewPreview,
    NewRecord,
    NewSummary,
    NewTurn,
)
from wellkept.transcripts import Attachments
from wellkept.types import (
    Applied,
    Captured,
    Context,
    Corrected,
    Job,
    Mended,
    PanelLink,
    Pauses,
    Preview,
    Proposed,
    Queued,
    Receipt,
    Record,
    Restored,
    Turn,
)

Id = str | UUID | Mapping[str, Any]
"""An id, or an answer that has one."""


def _id(thing: Id | None) -> str | UUID | None:
    if not isinstance(thing, Mapping):
        return thing
    if "id" not in thing:
        raise ValueError('This answer has no id. The corrected record is under "record" in the answer of correct.')
    return thing["id"]


def _base_address(url: str) -> str:
    refusal = "url must be Wellkept's address, such as http://127.0.0.1:8000."
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        raise ValueError(refusal) from None
    # httpx would send a name and password in the address in place of the key.
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or set(url) & set("?#"):
        raise ValueError(refusal)
    return url.rstrip("/").removesuffix("/api/v1")


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Api:
    _connect: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        url: str,
        key: str,
        *,
        person: str | None = None,
        purpose: str | None = None,
        timeout: float | None = 30,
        retries: int = 2,
        **http_options: Any,
    ) -> None:
        """`person` is whom an app key acts for. `http_options`, such as `verify` or `transport`, go to httpx."""
        self.url = _base_address(url)
        key = key.strip()
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("key must be a Wellkept key, such as wk_….")
        if retries < 0:
            raise ValueError("retries cannot be negative.")
        if person == "":
            raise ValueError("person cannot be empty.")
        self.person, self.purpose, self.retries = person, purpose, retries
        self._key = key
        self._http = type(self)._connect(timeout=timeout, **http_options)

    def acting_for(self, handle: str) -> Self:
        """A client for another person. It shares this one's connections, so closing either closes both."""
        if not handle:
            raise ValueError("A handle cannot be empty.")
        other = copy.copy(self)
        other.person = handle
        return other

    def context_url(self, context: Id) -> str:
        """The panel's "context used" page, which shows what an answer rested on."""
        return f"{self.url}/contexts/{segment(_id(context))}"

    def review_url(self, proposal: Id | None = None) -> str:
        """The panel's page on which a proposal is approved or, given none, the list of all that wait."""
        return f"{self.url}/review" + ("" if proposal is None else f"/{segment(_id(proposal))}")

    def _call(
        self,
        method: str,
        path: str,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        replay: bool = True,
        wait: float = 0,
    ) -> Plan[Any]:
        if not path.startswith("/"):
            raise ValueError("path must start with a slash, as in /records.")
        headers = {"Authorization": f"Bearer {self._key}"}
        if self.person is not None:
            headers["X-On-Behalf-Of"] = quote(self.person, safe="")
        if replay and method.upper() in ("POST", "DELETE"):
            headers["Idempotency-Key"] = idempotency_key or str(uuid4())
        if json is not None:
            headers["Content-Type"] = "application/json"
        url = httpx.URL(f"{self.url}/api/v1{path}")
        if query := _given(**(params or {})):
            url = url.copy_merge_params(query)
        request = self._http.build_request(method, url, headers=headers, content=None if json is None else encode(json))
        return exchange(request, self.retries, wait)

    def _page(self, path: str, params: dict[str, Any]) -> Plan[tuple[list[Any], dict[str, Any] | None]]:
        """One page, and the parameters of the next. Only the cursor is taken from `next`, so the key stays here."""
        page = yield from self._call("GET", path, params=params)
        following = params | {"cursor": httpx.URL(page["next"]).params["cursor"]} if page["next"] else None
        return page["results"], following

    def _with_purpose(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {**_given(purpose=self.purpose), **fields}

    def _post(self, path: str, fields: Mapping[str, Any], idempotency_key: str | None = None) -> Plan[Any]:
        return self._call("POST", path, self._with_purpose(fields), idempotency_key=idempotency_key)

    def _record_path(self, record: Id, rest: str = "") -> str:
        return f"/records/{segment(_id(record))}{rest}"

    @operation
    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Plan[Any]:
        """Any JSON route under /api/v1. It adds no purpose. Put each name in the path through `wellkept.segment`."""
        return self._call(method, path, json, params, idempotency_key)

    @operation
    def remember(
        self, text: str, *, context: Id | None = None, idempotency_key: str | None = None, **fields: Unpack[NewRecord]
    ) -> Plan[Record]:
        """Store a record. If it waits for review, its status is `proposed`."""
        return self._post("/records", _given(text=text, context=_id(context)) | dict(fields), idempotency_key)

    @operation
    def recall(self, query: str | None = None, **fields: Unpack[NewContext]) -> Plan[Context]:
        """What a model should be given. Its `text` goes in the prompt."""
        return self._post("/contexts", _given(query=query) | dict(fields))

    @operation
    def before_reply(self, conversation: str, said: str, **fields: Unpack[NewTurn]) -> Plan[Turn]:
        """Recall for what the person just said. Send the answer's `messages` to the model, then call `after_reply`."""
        body = {"query": said, "conversation": conversation, "format": "openai", **fields}
        context = yield from self._post("/contexts", body)
        messages = [*(context.get("messages") or []), {"role": "user", "content": said}]
        return Turn(
            id=str(uuid4()),
            conversation=conversation,
            said=said,
            messages=messages,
            block=context["text"] or "",
            context=context,
        )

    @operation
    def after_reply(
        self,
        turn: Turn,
        reply: str | Mapping[str, Any] | Iterable[Mapping[str, Any]],
        *,
        extract: bool | None = None,
    ) -> Plan[Captured]:
        """Save what was said and the reply: its text, its message, or its messages with their tool calls.

        Calling it again for the same turn stores nothing twice.
        """
        if isinstance(reply, str):
            reply = {"role": "assistant", "content": reply}
        sent = [{"role": "user", "content": turn["said"]}, *([reply] if isinstance(reply, Mapping) else reply)]
        # With ids, a second "yes" is not taken for the first one sent again.
        messages = [{**message, "id": f"{turn['id']}-{number}"} for number, message in enumerate(sent)]
        context = turn["context"]
        body = _given(messages=messages, context=context["id"], purpose=context["purpose"], extract=extract)
        return self._post(f"/conversations/{segment(turn['conversation'])}/messages", body)

    @operation
    def wait(self, queued: Mapping[str, Any], seconds: float = 30) -> Plan[Job | None]:
        """Wait for the job that an answer names, if any, and return it as it ended. A chat need not wait."""
        if queued["job"] is None:
            return None
        deadline, pause = monotonic() + seconds, 0.0
        while True:
            job = yield from self._call("GET", f"/jobs/{segment(queued['job'])}", wait=pause)
            if job["status"] not in ("queued", "running"):
                return job
            if monotonic() >= deadline:
                raise TimedOut(f"The job is still {job['status']} after {seconds:g} seconds. Is a worker running?")
            pause = min(pause + 0.1, 1)

    @operation
    def get(self, id: Id) -> Plan[Record]:
        return self._call("GET", self._record_path(id))

    @operation
    def correct(
        self,
        record_or_id: Id,
        text: str | None = None,
        expected_version: int | None = None,
        *,
        context: Id | None = None,
        **fields: Unpack[Correction],
    ) -> Plan[Corrected | Proposed]:
        """Given a record, this expects that record's version. Given only an id, it corrects the present one."""
        path = self._record_path(record_or_id)
        if expected_version is None:
            record = record_or_id if isinstance(record_or_id, Mapping) else (yield from self._call("GET", path))
            expected_version = record["version"]
        body = _given(text=text, expected_version=expected_version, context=_id(context)) | dict(fields)
        return (yield from self._call("POST", f"{path}/corrections", body))

    @operation
    def clear(self, id: Id) -> Plan[Record]:
        """Take a record out of recall. It can be restored."""
        return self._call("POST", self._record_path(id, "/clear"))

    @operation
    def restore(self, id: Id) -> Plan[Record]:
        return self._call("POST", self._record_path(id, "/restore"))

    @operation
    def erase(self, id: Id, sources: bool = False, *, propose: bool = False) -> Plan[Receipt | Proposed]:
        """Erase a record and all that was drawn from it; with `sources`, the messages that it came from too."""
        return self._call(
            "DELETE", self._record_path(id), params={"sources": sources or None, "propose": propose or None}
        )

    @operation
    def preview(
        self,
        action: Literal["clear", "erase", "correct"],
        records: Iterable[Id] | None = None,
        **fields: Unpack[NewPreview],
    ) -> Plan[Preview]:
        """What a change would reach. `about` looks in this client's purpose; a whole purpose must be named."""
        if isinstance(records, str | Mapping):
            raise TypeError('records must be a list, as in preview("erase", [record]).')
        body = _given(action=action, records=None if records is None else [_id(record) for record in records])
        described = fields.get("about") is not None and records is None and not fields.get("everything")
        return self._call("POST", "/previews", body | (self._with_purpose(fields) if described else dict(fields)))

    @operation
    def apply(
        self,
        preview: Id,
        *,
        without: Iterable[Id] = (),
        also: Iterable[Id] = (),
        correction: Mapping[str, Any] | None = None,
    ) -> Plan[Applied]:
        """Do what a preview listed, `without` some of it, and `also` some of what it offered."""
        if isinstance(without, str | Mapping) or isinstance(also, str | Mapping):
            raise TypeError("without and also must be lists.")
        body = _given(without=list(map(_id, without)), also=list(map(_id, also)), correction=correction)
        return self._call("POST", f"/previews/{segment(_id(preview))}/apply", body)

    @operation
    def undo(self, withholding: Id) -> Plan[Record]:
        """Let models be given a withheld sentence again."""
        return self._call("POST", f"/withholdings/{segment(_id(withholding))}/undo")

    @operation
    def dismiss_lost_change(self, record: Id) -> Plan[None]:
        """Take a record off the list of `lost_changes`. It stays out of use."""
        return self._call("POST", f"/lost-changes/{segment(_id(record))}/dismiss")

    @operation
    def restore_purpose(self, purpose: str) -> Plan[Restored]:
        """Undo clearing a purpose. What had been cleared on its own stays so."""
        return self._call("POST", f"/scopes/{segment(purpose)}/restore")

    @operation
    def add_messages(
        self,
        conversation: str,
        messages: Iterable[Mapping[str, Any]],
        context: Id | None = None,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[NewMessages],
    ) -> Plan[Captured]:
        """Save a chat's turns. `context` is the one that the assistant answered from."""
        if isinstance(messages, str | Mapping):
            raise TypeError('messages must be a list, as in [{"role": "user", "content": "Hello."}].')
        body = _given(messages=[dict(each) for each in messages], context=_id(context))
        return self._post(f"/conversations/{segment(conversation)}/messages", body | dict(fields), idempotency_key)

    @operation
    def mend(
        self, messages: Iterable[Any], *, conversation: str | None = None, purpose: str | None = None
    ) -> Plan[Mended]:
        """A saved chat, less the sentences that were since corrected, cleared or erased. Nothing is stored."""
        if isinstance(messages, str | Mapping):
            raise TypeError('messages must be a list, as in [{"role": "user", "content": "Hello."}].')
        mended, attachments = list(messages), Attachments()
        if not mended:
            return Mended(messages=[], changed=[])
        sent = [attachments.taken_from(message) for message in mended]
        body = self._with_purpose(_given(messages=sent, conversation=conversation, purpose=purpose))
        # It changes nothing, and a replayed answer could miss a change made meanwhile.
        answer = yield from self._call("POST", "/transcripts/mend", body, replay=False)
        for index in answer["changed"]:
            mended[index] = attachments.put_back(answer["messages"][index])
        return Mended(messages=mended, changed=answer["changed"])

    @operation
    def context(self, id: Id) -> Plan[Context]:
        """A context as it was, with `current` and `changed` as they are now."""
        return self._call("GET", f"/contexts/{segment(_id(id))}")

    @operation
    def summarise(
        self, records: Iterable[Id] | None = None, *, conversation: str | None = None, **fields: Unpack[NewSummary]
    ) -> Plan[Queued]:
        """Have Wellkept write a summary of some records or of a conversation, and keep it current."""
        ids = None if records is None else [_id(record) for record in records]
        return self._post("/summaries", _given(records=ids, conversation=conversation) | dict(fields))

    @operation
    def pause(
        self, *, recall: bool | None = None, capture: bool | None = None, purpose: str | None = None
    ) -> Plan[Pauses]:
        """True pauses and False resumes: for the purpose named here, or else for all that the key may use."""
        if recall is None and capture is None:
            raise ValueError("Say what to pause or resume, as in pause(recall=True).")
        change = _given(recall_paused=recall, capture_paused=capture)
        purposes = [purpose]
        if purpose is None:
            try:
                everywhere: Pauses = yield from self._call("PATCH", "/me", change)
            except Forbidden as refusal:
                if not (purposes := refusal.problem.get("purposes", [])):
                    raise
            else:
                return everywhere
        answers = []
        for name in purposes:
            answers.append((yield from self._call("PATCH", f"/scopes/{segment(name)}", change)))
        return Pauses(
            recall_paused=all(answer["recall_paused"] for answer in answers),
            capture_paused=all(answer["capture_paused"] for answer in answers),
        )

    @operation
    def panel_link(self, **fields: Unpack[NewPanelLink]) -> Plan[PanelLink]:
        """A single-use link that signs the person in to the panel. App keys only."""
        # A replay would repeat no link, and a spare one does no harm.
        return self._call("POST", "/panel-links", self._with_purpose(fields), replay=False)
