"""Writing under a key that holds one record, as a store's item or a file does. The last write wins."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, Problem
from memoryapp.access.browsing import get_record
from memoryapp.common.choices import ProposalAction, Status
from memoryapp.models import Record, Scope
from memoryapp.records import guards, propose
from memoryapp.records.commit import Saved, commit, set_status
from memoryapp.records.correct import prepare_correction
from memoryapp.records.draft import Draft
from memoryapp.records.inputs import Content, Correction, NewRecord
from memoryapp.records.prepare import Preparer, fields_given
from memoryapp.scopes.discretion import discreetly
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder
from memoryapp.text.normalise import key_digest


def replace_record(*, actor: Actor, new: NewRecord, now: datetime) -> Saved:
    """Correct the record that holds the key, or else make one, and overtake the writes that waited under the key."""
    if new.key is None or new.shared:
        raise Invalid("replace: This takes a key, and a record that is not shared.", field="replace")
    creation = Preparer(actor, now).new(new)
    purpose = creation.record.purpose
    seen = _holders(actor, find_scopes(actor.tenant_id, actor.person, purpose).own, new, now)
    corrections: list[Draft] | None = None
    # Another writer may be ahead. What still stands in the way is raised under the lock.
    with discreetly(actor, purpose, new.conversation, new.context), suppress(Problem):
        if not seen:
            [creation.vector] = embedder.embed([new.text])
        corrections = _corrections(actor, seen, new, now, models=True)
    with locked(actor, purpose) as pair:
        guards.refuse_if_private(pair, new.conversation, new.context)
        scope = pair.scope(shared=False)
        holders = _holders(actor, scope, new, now)
        if corrections is None or _versions(holders) != _versions(seen):
            corrections = _corrections(actor, holders, new, now, models=False)
        by_id = {holder.id: holder for holder in holders}
        for draft in corrections:
            draft.record = by_id[draft.record.id]
        drafts = corrections if holders else [creation]
        saved = commit(actor, pair, drafts, now) if drafts else [Saved(holders[0])]
        _overtake_waiting(actor, scope, new, saved, now)
        return saved[0]


def _holders(actor: Actor, scope: Scope | None, new: NewRecord, now: datetime) -> list[Record]:
    """Return the standing records of the write's key, subject, kind and tags that the actor may see."""
    if scope is None:
        return []
    standing = Record.objects.filter(
        key_digest=key_digest(scope.id, new.key, new.applies_to),
        kind=new.kind,
        status__in=(Status.ACTIVE, Status.STALE),
    )
    holders = []
    for record_id in standing.order_by("-position").values_list("id", flat=True):
        with suppress(NotFound):
            holders.append(get_record(actor, record_id, now))
    return [holder for holder in holders if set(new.tags) <= set(holder.tags)]


def _versions(records: Sequence[Record]) -> list[tuple[object, ...]]:
    return [(record.id, record.version, record.status) for record in records]


def _corrections(
    actor: Actor, holders: Sequence[Record], new: NewRecord, now: datetime, *, models: bool
) -> list[Draft]:
    """Draft a correction of each holder that does not say this already."""
    content = {name: value for name, value in new.given().items() if name in Content.model_fields}
    if new.depends_on is None and new.context is None:
        content["depends_on"] = []
    drafts = []
    for holder in holders:
        same = all(getattr(holder.current, name) == value for name, value in fields_given(new).items())
        if holder.status == Status.STALE or not same:
            correction = Correction(text=new.text, expected_version=holder.version, capture=True, **content)
            drafts.append(prepare_correction(actor, holder.id, correction, now, models=models))
    return drafts


def _overtake_waiting(actor: Actor, scope: Scope, new: NewRecord, saved: Sequence[Saved], now: datetime) -> None:
    """End the earlier proposals of the actor's API key under the key, so that no approval undoes this write."""
    own = Q(id__in=[result.proposal.id for result in saved if result.proposal])
    own |= Q(action=ProposalAction.CREATE, record__in=[result.record for result in saved])
    under_the_key = Q(record__key_digest=key_digest(scope.id, new.key, new.applies_to))
    for proposal in propose.overtake(actor, under_the_key & ~own, now):
        if proposal.record.status == Status.PROPOSED:
            set_status(proposal.record, Status.REJECTED, now)
