"""From a caller's input to a judged draft: the steps that a new record and a correction share."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden, Invalid, NotFound
from accounts.inputs import Input
from memoryapp.access import freshness
from memoryapp.access.browsing import unless_paused
from memoryapp.access.records import readable
from memoryapp.access.usable import usable
from memoryapp.common.choices import DERIVED_KINDS, SHARED_KINDS, Kind, Origin, Reason, Status
from memoryapp.common.sql import in_ids
from memoryapp.models import Record, Revision
from memoryapp.records import review_policy
from memoryapp.records.inputs import Content, NewRecord, Parent
from memoryapp.records.queries import by_ids
from memoryapp.records.store import Draft
from memoryapp.scopes.queries import ScopePair
from memoryapp.text import secrets

CLOCK_SKEW = timedelta(seconds=5)
# The fields of an input that a revision stores under the same name, and those of its `source`.
PLAIN_FIELDS = (
    "text",
    "key",
    "value",
    "applies_to",
    "qualifications",
    "valid_from",
    "expires_at",
    "review_at",
    "metadata",
    "model",
    "prompt_version",
)
SOURCE_FIELDS = {"ref": "source_ref", "speaker": "speaker", "at": "said_at", "quote": "quote"}
# The flags that were found before the locks were taken, by `checked_as`.
Checked = dict[tuple[object, ...], list[str]]


def check_may_write(actor: Actor, kind: str, *, shared: bool) -> None:
    actor.require_party()
    if actor.is_source and kind not in SHARED_KINDS:
        raise Forbidden("A source key writes only state and reference records.", field="kind")
    if kind == Kind.STATE and not actor.is_source:
        raise Forbidden("Only a source key can write or change state.", field="kind")
    if kind == Kind.MESSAGE and actor.is_agent:
        raise Forbidden("An agent key cannot write messages.", field="kind")
    if shared and actor.is_guest:
        raise Forbidden("A guest cannot write to the shared scope.", field="shared")


def origin_of(actor: Actor, content: Content, kind: str, otherwise: str | None) -> str:
    if actor.is_agent and content.origin not in (None, Origin.MODEL):
        raise Forbidden("An agent key's writes always have the origin model.", field="origin")
    by_model = actor.is_agent or content.context is not None
    origin = content.origin or (Origin.MODEL if by_model else otherwise)
    if kind == Kind.STATE and origin == Origin.MODEL:
        raise Forbidden("A model cannot write or change state.", field="origin")
    return origin or (Origin.SOURCE if actor.is_source else Origin.PERSON)


def origin_of_new(actor: Actor, new: NewRecord) -> str:
    return origin_of(actor, new, new.kind, Origin.MODEL if new.kind in DERIVED_KINDS else None)


def default_speaker(actor: Actor, origin: str) -> str:
    if actor.key and (actor.is_agent or actor.is_source):
        return actor.key.name
    return "assistant" if origin == Origin.MODEL else actor.require_person().handle


def new_revision(actor: Actor | None, change: str, now: datetime, **fields: object) -> Revision:
    editor = {"editor_id": actor.person_id, "editor_key_id": actor.key_id} if actor else {}
    return Revision(change=change, created_at=now, **editor, **fields)


def content_of(revision: Revision) -> dict[str, object]:
    """What a revision says, to carry into the next."""
    return {
        name: getattr(revision, name) for name in (*PLAIN_FIELDS, *SOURCE_FIELDS.values(), "origin", "flags", "undated")
    }


def fields_given(content: Content) -> dict[str, object]:
    """The revision's fields that the caller named. A null text, speaker or time counts as not named."""
    fields = {name: value for name, value in content.given().items() if name in PLAIN_FIELDS}
    fields |= {SOURCE_FIELDS[name]: value for name, value in content.source.given().items()}
    fields |= {"undated": False} if content.source.at else {}
    never_null = ("text", "speaker", "said_at")
    return {name: value for name, value in fields.items() if value is not None or name not in never_null}


def check_dates(kind: str, revision: Revision, now: datetime) -> None:
    if revision.valid_from and revision.expires_at and revision.expires_at <= revision.valid_from:
        raise Invalid("expires_at: It must be later than valid_from.", field="expires_at")
    if kind in SHARED_KINDS and revision.said_at > now:
        if revision.said_at > now + CLOCK_SKEW:
            raise Invalid("source.at: This time is in the future.", field="source.at")
        revision.said_at = now


def check_order(standing: Record, revision: Revision) -> None:
    if standing.kind in SHARED_KINDS and revision.said_at < standing.current.said_at:
        raise Conflict("A newer report stands already.", code="out_of_order", field="source.at")


def resolve_parents(
    actor: Actor, content: Content, child: Record, now: datetime, never: Collection[UUID] = ()
) -> list[Record] | None:
    """The parents that the input names, or else its context's, or None if it names neither. `never` would be cycles."""
    given = context_parents(actor, content.context, child.purpose, now) if content.context else None
    if content.depends_on or (content.depends_on is not None and given is None):
        refuse_cycle({parent.id for parent in content.depends_on}, never)
        parents = pinned_parents(actor, content.depends_on, now)
    elif given is not None:
        parents = [each for each in given if each.id not in never]
    else:
        return None
    if any(parent.purpose != child.purpose for parent in parents):
        raise Invalid("depends_on: A record can rest only on records of its own purpose.", field="depends_on")
    if child.shared and not all(parent.shared for parent in parents):
        raise Invalid("depends_on: A shared record can rest only on shared ones.", field="depends_on")
    return parents


def context_parents(actor: Actor, context_id: UUID, purpose: str, now: datetime) -> list[Record]:
    entries = freshness.require_current(actor, context_id, purpose, now)
    return [each.record for each in entries if each.reason != Reason.HISTORY]


def subjects(records: Sequence[Record]) -> set[str]:
    return {record.current.applies_to for record in records if record.current.applies_to}


def refuse_cycle(parent_ids: set[UUID], itself_and_descendants: Collection[UUID]) -> None:
    if not parent_ids.isdisjoint(itself_and_descendants):
        raise Invalid("depends_on: That is a cycle. A record cannot rest on what rests on it.", field="depends_on")


def pinned_parents(actor: Actor, pins: Sequence[Parent], now: datetime) -> list[Record]:
    """The records named, each of which must be usable at the version named."""
    found = by_ids(pin.id for pin in pins)
    visible = readable(actor).filter(id__in=in_ids(found))
    known = set((unless_paused(visible) if actor.is_agent else visible).values_list("id", flat=True))
    known |= {each.id for each in found.values() if each.status == Status.ERASED and _is_within_reach(actor, each)}
    if any(pin.id not in known for pin in pins):
        raise NotFound("record")
    versions = {record.id: record.version for record in usable(actor, found.values(), now)}
    for pin in pins:
        if versions.get(pin.id) != pin.version:
            raise stale_dependency(pin.id)
    return [found[record_id] for record_id in dict.fromkeys(pin.id for pin in pins)]


def stale_dependency(record_id: UUID, field: str = "depends_on") -> Conflict:
    detail = f"Record {record_id} has changed, or is no longer usable. Read it again, and redo the work."
    return Conflict(detail, code="stale_dependency", field=field)


def _is_within_reach(actor: Actor, record: Record) -> bool:
    return actor.person is not None and record.owner_id == actor.person_id and actor.may_use(record.purpose)


def wording_of(actor: Actor, draft: Draft, content: Content, *, correction: bool) -> review_policy.Wording:
    return review_policy.Wording(
        kind=draft.record.kind,
        origin=draft.revision.origin,
        text=draft.revision.text,
        qualifications=draft.revision.qualifications,
        quote=content.source.quote,
        bases=[basis_of(parent) for parent in draft.parents],
        handle=actor.person.handle if actor.person else "",
        correction=correction,
        by_agent=actor.is_agent,
    )


def checked_as(wording: review_policy.Wording, parents: Sequence[Record]) -> tuple[object, ...]:
    """Within one request, equal where the flags are. A revision never changes, so its id stands for its words."""
    revisions = tuple(parent.head_id for parent in parents)
    return wording.kind, wording.origin, wording.text, tuple(wording.qualifications), wording.quote, revisions


def judge(
    actor: Actor, pair: ScopePair, draft: Draft, content: Content, *, correction: bool, checked: Checked | None = None
) -> bool:
    """Flag the draft, attribute a quoted one to whoever was quoted, and say whether it takes effect at once."""
    record, revision = draft.record, draft.revision
    wording = wording_of(actor, draft, content, correction=correction)
    verdict = review_policy.judge(
        review_policy.Write(
            **vars(wording),
            flags=checked.get(checked_as(wording, draft.parents)) if checked else None,
            shared=record.shared,
            by_maintainer=actor.is_maintainer,
            trusted=bool(actor.key and actor.key.trusted),
            assistant_writes=pair.assistant_writes(shared=record.shared),
        )
    )
    revision.flags = verdict.flags
    if not actor.is_agent and (message := quoted_parent(content.source.quote, draft.parents)):
        revision.speaker = content.source.speaker or message.current.speaker
        revision.said_at = content.source.at or message.current.said_at
    return verdict.active


def quoted_parent(quote: str | None, parents: Sequence[Record]) -> Record | None:
    return next((parent for parent in parents if review_policy.quoted_message(quote, [basis_of(parent)])), None)


def refuse_credentials(content: Input) -> None:
    secrets.refuse_secrets(content.model_dump(exclude_unset=True, exclude={"depends_on", "context"}))


def basis_of(parent: Record) -> review_policy.ParentText:
    head = parent.current
    return review_policy.ParentText(
        head.text, head.qualifications, parent.kind == Kind.MESSAGE and head.origin == Origin.PERSON
    )
