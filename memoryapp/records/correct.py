"""Changing a record: a correction, which makes a new version, or its pin, tags and readers, which do not."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, Problem
from memoryapp.access import graph
from memoryapp.access.browsing import get_record
from memoryapp.activity import log as activity
from memoryapp.changes import fingerprints, related_turns
from memoryapp.changes.apply import Reach, invalidate
from memoryapp.common.choices import DERIVED_KINDS, SHARED_KINDS, Change, Kind, Origin, Status
from memoryapp.models import Proposal, Recipe, Record, Revision, Scope
from memoryapp.records import checking, guards, prepare, propose, store
from memoryapp.records.inputs import Correction
from memoryapp.records.locks import locked_record
from memoryapp.records.remember import current_for_key
from memoryapp.records.store import Draft
from memoryapp.scopes.guards import refuse_if_capture_paused
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder
from memoryapp.text.normalise import plain
from memoryapp.webhooks import events


@dataclass(frozen=True)
class Corrected:
    """The record as it now stands. With a `proposal`, the correction waits for review and nothing has changed."""

    record: Record
    reach: Reach
    proposal: Proposal | None = None


def correct_record(
    *,
    actor: Actor,
    record_id: UUID,
    correction: Correction,
    now: datetime,
    vectors: Mapping[str, bytes | None] | None = None,
) -> Corrected:
    """Replace what a record says. Once this returns, nothing drawn from the old version is recalled.

    A caller that holds locks already gives `vectors`, by text, so that nothing is embedded under them.
    """
    seen = get_record(actor, record_id, now)
    prepare.check_may_write(actor, seen.kind, shared=seen.shared)
    prepare.refuse_credentials(correction)
    vector = None
    if correction.text:
        vector = embedder.embed([correction.text])[0] if vectors is None else vectors.get(correction.text)
    checked = None
    # Any refusal comes from under the locks, where the record is read again.
    with suppress(Problem):
        if _origin(actor, seen, correction) == Origin.MODEL:
            checked = checking.correction(actor, draft_correction(actor, seen, correction, now), correction)
    with locked_record(actor, seen, now) as (pair, record):
        check_version(record, correction.expected_version)
        _check_correctable(record, correction)
        if correction.capture or (record.kind == Kind.WORKING and actor.is_agent):
            # For a model, rewriting its notes is a way of writing new ones.
            refuse_if_capture_paused(pair)
        draft = draft_correction(actor, record, correction, now)
        draft.vector = vector
        guards.refuse_removed(draft)
        active = prepare.judge(actor, pair, draft, correction, correction=True, checked=checked)
        return save_correction(actor, pair, draft, now, active=active)


def save_correction(actor: Actor, pair: ScopePair, draft: Draft, now: datetime, *, active: bool) -> Corrected:
    """Apply a judged correction, or else propose it."""
    record = draft.record
    if active:
        return Corrected(record, apply_correction(actor, pair.scope(shared=record.shared), draft, now))
    store.save_revisions([draft])
    proposal = propose.new_proposal(actor, pair, record, "correct", draft.revision, now)
    propose.propose(record, [proposal], now)
    activity.log(actor, "proposal.made", record, now, subject=proposal.id)
    return Corrected(record, Reach(), proposal)


def apply_correction(actor: Actor, scope: Scope, draft: Draft, now: datetime) -> Reach:
    record, old, new = draft.record, draft.record.current, draft.revision
    reworded = plain(old.text) != plain(new.text)
    withheld = related_turns.to_withhold([record.id]) if reworded or old.value != new.value else set()
    reach = invalidate(actor, scope, [record.id], Change.CORRECTED, now, withheld)
    if reworded and record.kind != Kind.WORKING:
        fingerprints.leave(Revision.objects.filter(id=old.id), now)
    store.add_version(scope, draft, Status.ACTIVE, now)
    # A summary that someone has reworded is theirs, and a rebuild must not write over it.
    Recipe.objects.filter(record=record).delete()
    activity.log(actor, "record.corrected", record, now, subject=record.id)
    events.announce("record.corrected", scope, [record.id], now, version=record.version)
    return reach


def check_version(record: Record, expected: int) -> None:
    if record.version != expected:
        raise Conflict(
            f"This memory has changed in the meantime, and is now at version {record.version}.",
            code="version_conflict",
            field="expected_version",
            current_version=record.version,
        )


def _check_correctable(record: Record, correction: Correction) -> None:
    if record.status not in (Status.ACTIVE, Status.STALE):
        raise Conflict(f"This memory is {record.status}, so it cannot be corrected.", code="not_active")
    if record.status == Status.STALE and correction.depends_on is None:
        raise Invalid("depends_on: This record is stale. Name what the correction rests on.", field="depends_on")
    if not prepare.fields_given(correction) and correction.depends_on is None:
        raise Invalid("text: Give the new text, or another field to change.", field="text")


def _origin(actor: Actor, record: Record, correction: Correction) -> str:
    # An application that mends its own summary is still passing on a model's words.
    inherited = record.current.origin if record.kind in DERIVED_KINDS and actor.via == "app" else None
    return prepare.origin_of(actor, correction, record.kind, inherited)


def draft_correction(actor: Actor, record: Record, correction: Correction, now: datetime) -> Draft:
    old = record.current
    reworded = correction.text is not None and correction.text != old.text
    origin = _origin(actor, record, correction)
    fields = prepare.content_of(old) | {"origin": origin}
    if reworded:
        fields |= {"quote": None, "qualifications": []}
    if (origin == Origin.MODEL) != (old.origin == Origin.MODEL):
        speaker = prepare.default_speaker(actor, origin)
        fields |= {"speaker": speaker, "said_at": now, "model": None, "prompt_version": None}
    fields |= prepare.fields_given(correction)
    revision = prepare.new_revision(actor, Change.CORRECTED, now, reason=correction.reason, **fields)
    prepare.check_dates(record.kind, revision, now)
    prepare.check_order(record, revision)
    draft = Draft(record, revision, _parents(actor, record, correction, now, reworded=reworded))
    moved = (revision.key, revision.applies_to) != (old.key, old.applies_to)
    if record.kind in SHARED_KINDS and moved and current_for_key(actor, draft):
        raise Conflict("Another record already holds this key and subject.", code="key_taken", field="key")
    if plain(revision.text) == plain(old.text):
        _refuse_dropping_restricted(old, {parent.id for parent in draft.parents})
    return draft


def _parents(actor: Actor, record: Record, correction: Correction, now: datetime, *, reworded: bool) -> list[Record]:
    if correction.depends_on is not None or correction.context:
        cycle = {record.id, *graph.descendants([record.id])}
        parents = prepare.resolve_parents(actor, correction, record, now, never=cycle) or []
        if record.kind == Kind.MESSAGE and record.current.origin == Origin.PERSON and parents:
            raise Invalid("depends_on: A person's own turn rests on nothing.", field="depends_on")
        if record.kind in DERIVED_KINDS and not parents and not reworded:
            raise Invalid(f"depends_on: Name the records that this {record.kind} rests on.", field="depends_on")
        return parents
    edges = record.current.dependencies.select_related("parent__head").order_by("id")
    return [edge.parent for edge in edges if not (reworded and edge.parent.kind == Kind.MESSAGE)]


def _refuse_dropping_restricted(old: Revision, kept: set[UUID]) -> None:
    """The same words without the link would outlive the reader's access to where they came from."""
    dropped = [edge.parent_revision_id for edge in old.dependencies.all() if edge.parent_id not in kept]
    if (
        dropped
        and Revision.objects.filter(id__in=graph.revisions_and_ancestors(dropped), record__restricted=True).exists()
    ):
        raise Invalid("text: Dropping a restricted source takes new text.", field="text")
