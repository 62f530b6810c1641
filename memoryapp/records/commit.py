"""The second half of every write: under the lock, run the guards, then save each draft or propose it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q

from accounts.actor import Actor
from memoryapp.activity import log as activity
from memoryapp.changes import finding, withholding
from memoryapp.changes.apply import apply_change
from memoryapp.changes.finding import Question
from memoryapp.changes.plan import EFFECTS, Cause, Reach, plan_change
from memoryapp.common.choices import Change, Kind, Status
from memoryapp.jobs import queue as jobs
from memoryapp.ledger import rows as ledger_rows
from memoryapp.models import Proposal, Recipe, Record, Scope, Withholding
from memoryapp.records import guards, propose, store
from memoryapp.records.draft import Draft, put_in_scope
from memoryapp.records.duplicates import duplicates_of
from memoryapp.records.inputs import NewRecord
from memoryapp.records.keepers import note_keeper
from memoryapp.records.noting import note_versions
from memoryapp.records.parents import quoted_parent
from memoryapp.scopes.queries import ScopePair
from memoryapp.text.normalise import plain
from memoryapp.webhooks import events


@dataclass(frozen=True)
class Counts:
    """How much a correction reached, of what its actor can see."""

    stale: int = 0
    jobs: int = 0
    contexts: int = 0
    # The turns and other records that lose a sentence, and whether the judge had a say in finding them.
    places: int = 0
    judged: bool = True


@dataclass(frozen=True)
class Saved:
    """The record as it now is. With a `proposal`, a correction waits for review and nothing has changed."""

    record: Record
    created: bool = False
    proposal: Proposal | None = None
    counts: Counts = Counts()


def commit(actor: Actor, pair: ScopePair, drafts: Sequence[Draft], now: datetime) -> list[Saved]:
    """Save drafts of one purpose, all or none, under its locks. A caller's repeat of a record returns that record."""
    for draft in drafts:
        _settle_target(actor, pair, draft)
    guards.check(actor, pair, drafts, now)
    repeated = duplicates_of(actor, pair, [draft for draft in drafts if draft.is_new and draft.request], now)
    saved = {draft_id: Saved(record) for draft_id, record in repeated.items()}
    groups: dict[tuple[bool, bool, Cause | None], list[Draft]] = defaultdict(list)
    for draft in drafts:
        if draft.revision.id in saved:
            continue
        if not draft.is_new and needs_review(draft, pair):
            if waiting := propose.repeated_by(actor, draft):
                saved[draft.revision.id] = Saved(draft.record, proposal=waiting)
            else:
                saved[draft.revision.id] = propose_corrections(actor, pair, [draft], now)[0]
        else:
            groups[draft.is_new, draft.record.shared, cause_of(draft)].append(draft)
    for (new, shared, cause), group in groups.items():
        scope = pair.scope(shared=shared)
        results = _add(actor, pair, scope, group, now) if new else _revise(actor, scope, group, cause, now)
        saved |= {draft.revision.id: result for draft, result in zip(group, results, strict=True)}
    return [saved[draft.revision.id] for draft in drafts]


def needs_review(draft: Draft, pair: ScopePair) -> bool:
    return draft.waits or (draft.by_model and pair.assistant_writes(shared=draft.record.shared) == "review")


def set_status(record: Record, status: str, now: datetime) -> None:
    """Activate or reject a proposed record as it is, which makes no version."""
    store.change(record, now, status=status)
    ledger_rows.note_set(record.tenant_id, Record, [record.id], now, status=status)


def _settle_target(actor: Actor, pair: ScopePair, draft: Draft) -> None:
    """Give a new record its scope and status. A report under a key that is held becomes the holder's next version."""
    if not draft.is_new:
        return
    record, revision = put_in_scope(draft.record, pair.scope(shared=draft.record.shared)), draft.revision
    if draft.request and revision.editor_id:
        # A new guest gets their id under the lock.
        revision.editor_id = actor.person_id
    if needs_review(draft, pair):
        record.status = Status.PROPOSED
    elif draft.request and (holder := guards.current_for_key(actor, draft)):
        draft.record, revision.change = holder, Change.REPORTED
        if draft.request.source.at is None:
            revision.said_at = max(revision.said_at, holder.current.said_at)


def cause_of(draft: Draft) -> Cause | None:
    """Name the change that a draft makes to what is in use, if it makes one."""
    record, new = draft.record, draft.revision
    if new.change in (Change.REPORTED, Change.REBUILT):
        return Cause.REPORTED if new.change == Change.REPORTED else Cause.REBUILT
    if draft.is_new or record.status not in (Status.ACTIVE, Status.STALE):
        return None
    if plain(record.current.text) != plain(new.text):
        return Cause.REVISED if record.kind == Kind.WORKING else Cause.CORRECTED
    return Cause.REVISED if record.current.value != new.value else Cause.AMENDED


def question_of(draft: Draft) -> Question:
    """Say what a correction takes back. A new value under the same words reaches only linked turns."""
    cause = cause_of(draft) or Cause.AMENDED
    reworded = plain(draft.record.current.text) != plain(draft.revision.text)
    question = Question.about(
        cause, [draft.record], draft.revision.text if reworded else None, cause == Cause.CORRECTED
    )
    turn = quoted_parent(draft.revision.quote, draft.parents) if reworded else None
    return replace(question, said_at=turn.position if turn else None)


def _add(actor: Actor, pair: ScopePair, scope: Scope, drafts: Sequence[Draft], now: datetime) -> list[Saved]:
    store.add_records(scope, drafts, now)
    if restricted := [draft.record.id for draft in drafts if draft.readers]:
        note_keeper(actor, restricted, now)
    waiting = [draft.record for draft in drafts if draft.record.status == Status.PROPOSED]
    propose.propose(scope, [propose.new_proposal(actor, pair, record, "create", None, now) for record in waiting], now)
    if drafts[0].request:
        subject = drafts[0].record.id if len(drafts) == 1 else None
        activity.log(actor, "record.created", scope, now, subject=subject, count=len(drafts))
    return [Saved(draft.record, created=True) for draft in drafts]


def _revise(actor: Actor, scope: Scope, drafts: Sequence[Draft], cause: Cause | None, now: datetime) -> list[Saved]:
    counts, corrects = Counts(), cause is not None and EFFECTS[cause].notice == Change.CORRECTED
    if cause:
        finds = [finding.settle(scope, question_of(draft), draft.found) for draft in drafts if corrects]
        for found in finds:
            changed_back = Q(because_id__in=found.question.versions, because_version__in=found.returning)
            if found.returning:
                withholding.release(Withholding.objects.filter(changed_back, cause=Change.CORRECTED), scope, now)
        matches = [match for found in finds for match in found.matches]
        plan = plan_change(cause, [draft.record.id for draft in drafts], matches)
        if corrects and not actor.is_agent:
            reach = Reach(actor, plan)
            counts = Counts(reach.records(plan.stale).count(), reach.jobs.count(), reach.contexts.count())
            counts = replace(counts, places=reach.records(plan.withheld).count(), judged=all(f.judged for f in finds))
        apply_change(plan, scope, now)
    note_versions(scope, drafts, now)
    store.add_versions(scope, drafts, now)
    for draft in drafts:
        record, request = draft.record, draft.request
        if draft.revision.change in (Change.CORRECTED, Change.EDITED):
            # A summary that someone has reworded is theirs, and a rebuild must not write over it.
            Recipe.objects.filter(record=record).delete()
        if corrects:
            activity.log(actor, "record.corrected", record, now, subject=record.id)
            events.announce("record.corrected", scope, [record.id], now, version=record.version)
            if record.extraction not in (None, "off"):
                # The memories drawn from this turn are stale now, so it is read again.
                Record.objects.filter(id=record.id).update(extraction=None)
                jobs.enqueue_extraction(scope, [record], now)
        elif isinstance(request, NewRecord):
            store.change(record, now, **request.model_dump(include={"pinned", "tags"}, exclude_unset=True))
            if "readers" in request.model_fields_set:
                store.set_readers([record], request.readers, now)
                note_keeper(actor, [record.id], now)
            activity.log(actor, "record.reported", scope, now, subject=record.id)
    return [Saved(draft.record, counts=counts) for draft in drafts]


def propose_corrections(actor: Actor, pair: ScopePair, drafts: Sequence[Draft], now: datetime) -> list[Saved]:
    store.save_revisions(drafts)
    proposals = [propose.new_proposal(actor, pair, draft.record, "correct", draft.revision, now) for draft in drafts]
    for proposal in proposals:
        propose.propose(proposal.record, [proposal], now)
        activity.log(actor, "proposal.made", proposal.record, now, subject=proposal.id)
    return [Saved(proposal.record, proposal=proposal) for proposal in proposals]
