"""The optional keywords of each method, for editors and type checkers. The service checks their values."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, TypedDict
from uuid import UUID

Time = str | datetime
"""With its offset from UTC."""


class Content(TypedDict, total=False):
    key: str | None
    value: Any
    applies_to: str | None
    qualifications: Sequence[str]
    source: Mapping[str, Any]
    origin: str | None
    depends_on: Sequence[Mapping[str, Any]] | None
    valid_from: Time | None
    expires_at: Time | None
    review_at: Time | None
    metadata: Mapping[str, Any]
    model: str | None
    prompt_version: str | None


class Purpose(TypedDict, total=False):
    purpose: str | None


class NewRecord(Content, Purpose, total=False):
    kind: str
    shared: bool
    conversation: str | None
    pinned: bool
    readers: Sequence[str]
    tags: Sequence[str]
    replace: bool


class Correction(Content, total=False):
    reason: str | None
    capture: bool


class NewTurn(Purpose, total=False):
    limit: int
    budget_tokens: int | None
    required: Sequence[str | UUID]
    applies_to: str | None
    history: str | None
    format: str | None
    block: str
    fresh: bool
    preferences: int
    only: Mapping[str, Any] | None


class NewContext(NewTurn, total=False):
    conversation: str | None


class NewMessages(Purpose, total=False):
    extract: bool | None


class NewSummary(Purpose, total=False):
    max_tokens: int


class NewPanelLink(Purpose, total=False):
    return_url: str | None
    language: Literal["en", "es", "de"] | None


class RecordFilter(Purpose, total=False):
    q: str | None
    match: str
    kind: str | None
    status: str | None
    state: str | None
    origin: str | None
    shared: bool | None
    pinned: bool | None
    tag: str | None
    key: str | None
    key_prefix: str | None
    usable: bool
    unasked: bool
    applies_to: str | None
    conversation: str | None
    since: str | date | None
    until: str | date | None
    order: str
    limit: int


class NewPreview(Purpose, total=False):
    everything: bool
    about: str | None
    text: str | None
    sources: bool


class WithholdingFilter(Purpose, total=False):
    record: str | UUID | None
    because: str | UUID | None
    receipt: str | UUID | None
    conversation: str | None
    limit: int


class AsOfFilter(Purpose, total=False):
    limit: int


class KnowledgeFilter(Purpose, total=False):
    q: str | None
    by: str
    limit: int
