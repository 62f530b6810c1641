"""The first half of a caller's write: from their input to a checked draft, before any lock is taken."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Forbidden, Invalid
from accounts.inputs import Input
from memoryapp.access import graph
from memoryapp.changes import write_backs
from memoryapp.common import limits
from memoryapp.common.choices import DERIVED_KINDS, PERSONAL_KINDS, SHARED_KINDS, Change, Kind, Origin
from memoryapp.common.said import Precision
from memoryapp.models import Record, Revision, Scope
from memoryapp.records import guards, review_policy
from memoryapp.records.draft import (
    PLAIN_FIELDS,
    SOURCE_FIELDS,
    Draft,
    content_of,
    default_speaker,
    new_record,
    new_revision,
)
from memoryapp.records.inputs import Content, Correction, NewRecord
from memoryapp.records.parents import ParentFinder, basis_of, parents_now, quoted_parent, subjects
from memoryapp.records.support import Findings
from memoryapp.scopes.queries import find_scopes
from memoryapp.text import secrets
from memoryapp.text.normalise import leaves, plain

_NAMED = re.compile(r"(?<=\w )[A-Z]\w+|\d+")
WORKING_LIFE = timedelta(hours=24)


class Preparer:
    """Drafts one actor's writes. A parent that several of them share is read and taken apart once.

    The judge never runs under a lock. A caller that holds one gives what was `found` before, or turns `ask_judge` off.
    """

    def __init__(self, actor: Actor, now: datetime, *, found: Findings | None = None, ask_judge: bool = True) -> None:
        self.actor, self.now = actor, now
        self._found, self._ask_judge = found, ask_judge
        self._parents = ParentFinder(actor, now)
        self._basis_of = lru_cache(limits.PARENTS)(basis_of)

    def new(self, new: NewRecord) -> Draft:
        actor, now = self.actor, self.now
        _check_new(actor, new)
        origin = origin_of(actor, new, new.kind, Origin.MODEL if new.kind in DERIVED_KINDS else None)
        defaults = {"origin": origin, "speaker": default_speaker(actor, origin), "said_at": now}
        revision = new_revision(actor, Change.CREATED, now, context_id=new.context, **defaults | fields_given(new))
        if new.kind == Kind.WORKING and new.expires_at is None:
            revision.expires_at = (new.valid_from or now) + WORKING_LIFE
        # The real scope may not exist until the lock is taken.
        owner_id = None if new.shared else actor.require_person().id
        scope = Scope(tenant_id=actor.tenant_id, owner_id=owner_id, purpose=actor.purpose(new.purpose))
        fields = new.model_dump(include={"kind", "conversation", "pinned", "tags"})
        record = new_record(scope, now=now, sourced=actor.is_source, **fields)
        record.context_id = new.context if new.kind == Kind.MESSAGE else None
        parents = self._parents.named_by(new, record) or []
        if new.kind in DERIVED_KINDS and not parents:
            raise Invalid(f"depends_on: Name the records that this {new.kind} was drawn from.", field="depends_on")
        if new.kind in DERIVED_KINDS and "applies_to" not in new.model_fields_set:
            # What holds for one case must not go global by being retold.
            revision.applies_to = about.pop() if len(about := subjects(parents)) == 1 else None
        return self._checked(Draft(record, revision, parents, sorted(new.readers), request=new), new)

    def correction(self, record: Record, correction: Correction) -> Draft:
        actor, now, old = self.actor, self.now, record.current
        check_may_write(actor, record.kind, shared=record.shared)
        refuse_credentials(correction)
        guards.check_correctable(record, correction)
        if not fields_given(correction) and correction.depends_on is None:
            raise Invalid("text: Give the new text, or another field to change.", field="text")
        reworded = correction.text is not None and correction.text != old.text
        # An application that mends its own summary is still passing on a model's words.
        inherited = old.origin if record.kind in DERIVED_KINDS and actor.via in ("app", "job") else None
        origin = origin_of(actor, correction, record.kind, inherited)
        fields = content_of(old) | {"origin": origin, "reason": correction.reason, "context_id": correction.context}
        if reworded:
            fields |= {"quote": None, "qualifications": [], "value": _value_after(old, correction.text or "")}
        if reworded and record.kind == Kind.MESSAGE:
            # The new words were not said on the day of the turn.
            fields |= {"said_at": now, "said_precision": Precision.TIME}
        if (origin == Origin.MODEL) != (old.origin == Origin.MODEL):
            fields |= {"speaker": default_speaker(actor, origin), "model": None, "prompt_version": None}
            fields |= {"said_at": now, "said_precision": Precision.TIME}
        revision = new_revision(actor, Change.CORRECTED, now, **fields | fields_given(correction))
        parents = self._parents.named_by(correction, record)
        if parents is None:
            parents = [parent for parent in parents_now(record) if not (reworded and parent.kind == Kind.MESSAGE)]
        elif record.kind in DERIVED_KINDS and not parents and not reworded:
            raise Invalid(f"depends_on: Name the records that this {record.kind} rests on.", field="depends_on")
        if plain(revision.text) == plain(old.text):
            _refuse_dropping_restricted(old, {parent.id for parent in parents})
        return self._checked(Draft(record, revision, parents, request=correction), correction)

    def _checked(self, draft: Draft, request: Content) -> Draft:
        """Flag the draft, say whether it must wait for review, and attribute a quoted one to whoever was quoted."""
        actor, record, revision = self.actor, draft.record, draft.revision
        _check_dates(record.kind, revision, self.now)
        write = review_policy.Write(
            kind=record.kind,
            origin=revision.origin,
            text=revision.text,
            qualifications=revision.qualifications,
            quote=request.source.quote,
            bases=[self._basis_of(parent) for parent in draft.parents],
            handle=actor.person.handle if actor.person else "",
            correction=not draft.is_new,
            by_agent=actor.is_agent,
            trusted=bool(actor.key and actor.key.trusted),
        )
        verdict = review_policy.verdict_on(write, self._found, ask_judge=self._ask_judge)
        revision.flags, revision.judge_score = verdict.findings.flags, verdict.findings.judge_score
        draft.by_model = review_policy.is_checked(write)
        draft.waits = not verdict.active or (record.shared and not actor.is_maintainer)
        if not draft.waits and self._writes_back(draft):
            revision.flags, draft.waits = [*revision.flags, write_backs.FLAG], True
        if not actor.is_agent and (message := quoted_parent(request.source.quote, draft.parents)):
            revision.speaker = request.source.speaker or message.current.speaker
            revision.said_at = request.source.at or message.current.said_at
        return draft

    def _writes_back(self, draft: Draft) -> bool:
        """Check the model's writes that take effect with no turn of the person's to vouch for them."""
        actor, record, revision = self.actor, draft.record, draft.revision
        if revision.origin != Origin.MODEL or record.shared or not (actor.is_agent or record.kind == Kind.WORKING):
            return False
        own = find_scopes(actor.tenant_id, actor.person, record.purpose).own
        said = [revision.text, *(str(leaf) for leaf in leaves(revision.value))]
        return own is not None and write_backs.brings_back(own.id, "\n".join(said), models=self._ask_judge)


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


def _check_new(actor: Actor, new: NewRecord) -> None:
    check_may_write(actor, new.kind, shared=new.shared)
    if new.pinned and actor.is_agent:
        raise Forbidden("An agent key cannot pin a record.", field="pinned")
    if new.kind in SHARED_KINDS and not new.shared:
        raise Invalid(f"shared: A {new.kind} record belongs in the shared scope, so send true.", field="shared")
    if new.kind in PERSONAL_KINDS and new.shared:
        raise Invalid(f"shared: A {new.kind} record belongs to one person.", field="shared")
    if new.readers and not new.shared:
        raise Invalid("readers: Only a shared record has readers.", field="readers")
    if new.kind == Kind.WORKING and not new.conversation:
        raise Invalid("conversation: A working record is recalled only in its own conversation.", field="conversation")
    refuse_credentials(new)


def origin_of(actor: Actor, content: Content, kind: str, otherwise: str | None) -> str:
    if actor.is_agent and content.origin not in (None, Origin.MODEL):
        raise Forbidden("An agent key's writes always have the origin model.", field="origin")
    by_model = actor.is_agent or content.context is not None
    origin = content.origin or (Origin.MODEL if by_model else otherwise)
    if kind == Kind.STATE and origin == Origin.MODEL:
        raise Forbidden("A model cannot write or change state.", field="origin")
    return origin or (Origin.SOURCE if actor.is_source else Origin.PERSON)


def fields_given(content: Content) -> dict[str, object]:
    """Return the revision's fields that the caller named. A null text, speaker or time counts as not named."""
    fields = {name: value for name, value in content.given().items() if name in PLAIN_FIELDS}
    fields |= {SOURCE_FIELDS[name]: value for name, value in content.source.given().items()}
    fields |= {"said_precision": Precision.TIME} if content.source.at else {}
    never_null = ("text", "speaker", "said_at")
    return {name: value for name, value in fields.items() if value is not None or name not in never_null}


def _check_dates(kind: str, revision: Revision, now: datetime) -> None:
    if revision.valid_from and revision.expires_at and revision.expires_at <= revision.valid_from:
        raise Invalid("expires_at: It must be later than valid_from.", field="expires_at")
    if kind in SHARED_KINDS and revision.said_at > now:
        if revision.said_at > now + guards.CLOCK_SKEW:
            raise Invalid("source.at: This time is in the future.", field="source.at")
        revision.said_at = now


def _value_after(old: Revision, text: str) -> object:
    """Carry a value into new words. If only the old words spell it out, read the new one off, or else drop it."""
    if isinstance(old.value, bool) or not isinstance(old.value, str | int | float) or old.value == "":
        return old.value
    spelt = re.compile(rf"(?<!\w){re.escape(str(old.value))}(?!\w)", re.IGNORECASE)
    if not (found := spelt.search(old.text)) or (spelt.search(text) and plain(old.text) in plain(text)):
        return old.value
    before, after = re.escape(old.text[: found.start()]), re.escape(old.text[found.end() :].rstrip("."))
    if isinstance(old.value, str) and (same := re.fullmatch(rf"{before}([\w' -]{{1,60}}?){after}\.?", text, re.I)):
        return same[1] if len(same[1].split()) <= len(old.value.split()) + 1 and not spelt.search(same[1]) else None
    if not isinstance(old.value, str) and (
        same := re.fullmatch(rf"{before}(0|[1-9]\d{{0,14}})(\.\d+)?{after}\.?", text)
    ):
        return float(same[1] + same[2]) if same[2] else int(same[1])
    # Words that keep it and bring no other name or number are only put another way.
    others = {*_NAMED.findall(text)} - {*_NAMED.findall(old.text)}
    return old.value if spelt.search(text) and not others else None


def _refuse_dropping_restricted(old: Revision, kept: set[UUID]) -> None:
    """Refuse to unlink words from a restricted source, as they would outlive the reader's access to it."""
    dropped = [edge.parent_revision_id for edge in old.dependencies.all() if edge.parent_id not in kept]
    if (
        dropped
        and Revision.objects.filter(id__in=graph.revisions_and_ancestors(dropped), record__restricted=True).exists()
    ):
        raise Invalid("text: Dropping a restricted source takes new text.", field="text")


def refuse_credentials(content: Input) -> None:
    secrets.refuse_secrets(content.model_dump(exclude_unset=True, exclude={"depends_on", "context"}))
