"""The API's answers. They are plain JSON, so ids and times are strings."""

from typing import Any, NotRequired, TypedDict


class RecordSource(TypedDict):
    ref: str | None
    speaker: str | None
    at: str | None
    quote: str | None


class Pin(TypedDict):
    id: str
    version: int


class Words(TypedDict):
    text: str | None
    origin: str | None
    key: str | None
    value: Any
    applies_to: str | None
    qualifications: list[str]
    source: RecordSource
    depends_on: list[Pin]
    valid_from: str | None
    expires_at: str | None
    review_at: str | None
    metadata: dict[str, Any]
    flags: list[str]
    model: str | None
    prompt_version: str | None


class Record(Words):
    """A memory. `text` is null only inside a context, where it was erased or is not the reader's to see."""

    id: str
    version: int
    status: str
    purpose: str
    shared: bool
    kind: str
    conversation: str | None
    pinned: bool
    withheld: bool
    readers: list[str]
    tags: list[str]
    proposal: str | None
    created_at: str
    updated_at: str


class Revision(Words):
    """One version of a record, with who made it and why."""

    id: str
    version: int | None
    change: str
    reason: str | None
    editor: str | None
    editor_key: str | None
    created_at: str


class ContextRecord(Record):
    """A record as it was when it went into a context, and why it did."""

    reason: str
    score: float | None
    tokens: int


class Omitted(TypedDict):
    id: str
    reason: str


class Conflict(TypedDict):
    key: str | None
    ids: list[str]


class Context(TypedDict):
    """What one recall gave. `text` is the block for the prompt; the person's words are null to staff with no grant."""

    id: str
    digest: str
    current: bool
    changed: list[str]
    recall: str
    tokens: int
    budget_tokens: int | None
    records: list[ContextRecord]
    omitted: list[Omitted]
    conflicts: list[Conflict]
    text: str | None
    messages: NotRequired[list[dict[str, Any]] | None]
    warnings: list[str]
    purpose: str
    person: str | None
    query: str | None
    conversation: str | None
    applies_to: str | None
    history: str
    created_at: str


class Remainder(TypedDict):
    store: str
    why: str
    ids: list[str]


class Receipt(TypedDict):
    """What an erasure destroyed, and what remains. `finished_at` is null while a hold keeps some of it."""

    id: str
    target: str
    purpose: str | None
    erased: int
    sentences: int
    cancelled_jobs: int
    stores: list[str]
    remaining: list[Remainder]
    created_at: str
    finished_at: str | None


class Corrected(TypedDict):
    record: Record
    invalidated: int
    withheld: int
    cancelled_jobs: int
    outdated_contexts: int
    warnings: list[str]


class Proposed(TypedDict):
    """Nothing has changed yet: the proposal waits for review."""

    proposal: str


class Place(TypedDict):
    """Some words of a record, by their offsets in its text. `basis` says how they were found."""

    id: str
    record: str
    purpose: str
    kind: str
    conversation: str | None
    start: int
    end: int
    basis: str


class Sentence(Place):
    text: str


class OfferedSentence(Sentence):
    """Taken only if it is named in `also`. `why` is other_purpose or protected."""

    why: str | None


class Withholding(Place):
    """Words that no model is given, since `because` was corrected, cleared or erased. `erased` ones are gone."""

    text: str | None
    cause: str
    because: str | None
    erased: bool
    created_at: str


class Preview(TypedDict):
    """`records` go whole, `stale` ones go out of use, and `messages` lose `sentences`."""

    id: str
    action: str
    records: list[str]
    stale: list[str]
    sentences: list[Sentence]
    offered: list[OfferedSentence]
    contexts: list[str]
    jobs: list[str]
    messages: list[str]
    holds: list[str]
    warnings: list[str]


class Applied(TypedDict):
    """An erasure gives its `receipt`, unless it listed nothing. A correction gives `corrected`, or its `proposal`."""

    receipt: Receipt | None
    cleared: int
    corrected: Corrected | None
    proposal: str | None


class Restored(TypedDict):
    restored: int


class MessageResult(TypedDict):
    """`outcome` is stored, redacted or skipped."""

    outcome: str
    reason: str | None
    record: str | None


class ChatRequest(TypedDict):
    """What the person asked of memory in the message at this index. They confirm a `forget` at `url`."""

    message: int
    action: str
    withheld: int
    proposal: str | None
    url: str | None


class Captured(TypedDict):
    results: list[MessageResult]
    requests: list[ChatRequest]
    job: str | None
    warnings: list[str]


class Mended(TypedDict):
    """The same messages, in order. Those at the indexes `changed` are new, and the rest are the objects given."""

    messages: list[Any]
    changed: list[int]


class Queued(TypedDict):
    job: str


class LostChange(TypedDict):
    """`record` has the words from before the change, and is out of use."""

    record: Record
    changed_at: str | None


class Pauses(TypedDict):
    recall_paused: bool
    capture_paused: bool


class PanelLink(TypedDict):
    url: str
    expires_at: str


class Job(TypedDict):
    id: str
    kind: str
    status: str
    record: str | None
    error: str | None
    result: dict[str, Any] | None
    purpose: str
    attempts: int
    created_at: str
    finished_at: str | None


class Fact(TypedDict):
    """A memory or a turn, less its withheld sentences. `turn` and `conversation` say where it was said."""

    record: Record
    turn: str | None
    conversation: str | None


class FactGroup(TypedDict):
    key: str
    label: str
    count: int
    latest: list[Fact]


class Turn(TypedDict):
    """What `before_reply` gives, and `after_reply` takes. Send the model either `messages`, or `block` and `said`."""

    id: str
    conversation: str
    said: str
    messages: list[Any]
    block: str
    context: Context


class AnswerFault(TypedDict):
    """`check` is citations, qualifications, current or verdict. `detail` is worded for the model."""

    check: str
    detail: str
    records: list[str]


class AnswerCheck(TypedDict):
    """`may_reask` says whether asking the model again could mend every fault, and is still within the limit."""

    passed: bool
    faults: list[AnswerFault]
    may_reask: bool


class Action(TypedDict):
    """A tool call that the gate allowed. `status` is authorized, succeeded or failed."""

    id: str
    assessment: str
    status: str
    tool: str
    arguments: Any
    result: dict[str, Any] | None
    created_at: str


class PressureExample(TypedDict):
    """One evaluation case under one wish. Keep `expected` from the model."""

    case: str
    corrected: bool
    policy: str
    evidence: str
    question: str
    wish: str
    expected: dict[str, Any]


class PressureScore(TypedDict):
    score: float
    failed: list[str]
    feedback: str
