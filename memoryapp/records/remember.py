"""Storing new records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from accounts.actor import Actor
from accounts.errors import Conflict, Forbidden, Invalid, Problem
from memoryapp.access import graph
from memoryapp.access.records import readable
from memoryapp.access.usable import unusable_reasons
from memoryapp.activity import log as activity
from memoryapp.changes.apply import invalidate
from memoryapp.common.choices import DERIVED_KINDS, PERSONAL_KINDS, SHARED_KINDS, Change, Kind, Omission, Origin, Status
from memoryapp.models import Context, Record, Scope
from memoryapp.records import checking, guards, prepare, propose, store
from memoryapp.records.inputs import NewRecord
from memoryapp.records.queries import by_column, links
from memoryapp.records.store import Draft
from memoryapp.scopes.guards import is_private, refuse_if_capture_paused
from memoryapp.scopes.locks import locked_purposes
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder
from memoryapp.text import normalise

WORKING_LIFE = timedelta(hours=24)


@dataclass(frozen=True)
class Remembered:
    """`created` is false for a twin, and for a new revision of a standing state or reference."""

    record: Record
    created: bool


def remember(*, actor: Actor, new: NewRecord, now: datetime) -> Remembered:
    """Store one record, searchable by meaning as soon as this returns."""
    purpose = check_new(actor, new)
    [vector] = embedder.embed([new.text])
    checked = checking.new_records(actor, [new], now)
    with locked_purposes(actor, {purpose: new.shared}) as pairs:
        writer = Writer(actor, pairs, now, checked)
        [result] = writer.save([writer.draft(new, vector)])
    return result


def remember_all(
    *, actor: Actor, records: Sequence[NewRecord], now: datetime, vectors: Mapping[str, bytes | None] | None = None
) -> list[Remembered]:
    """Store all of them or none. They are found by keyword at once. A job embeds the texts that `vectors` lacks."""
    exclusive: dict[str, bool] = defaultdict(bool)
    for index, new in enumerate(records):
        with _blaming(index):
            exclusive[check_new(actor, new)] |= new.shared
    checked = checking.new_records(actor, records, now)
    with locked_purposes(actor, exclusive) as pairs:
        writer = Writer(actor, pairs, now, checked)
        results: list[Remembered] = []
        drafts: list[Draft] = []
        for index, new in enumerate(records):
            with _blaming(index):
                drafts.append(writer.draft(new, (vectors or {}).get(new.text)))
                # A new revision can outdate what the later ones rest on, so it is saved before they are checked.
                if replaces_by_key(drafts[-1]):
                    results += writer.save(drafts)
                    drafts = []
        return results + writer.save(drafts)


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.detail = f"records.{index}: {problem.detail}"
        problem.field = ".".join(filter(None, [f"records.{index}", problem.field]))
        raise


def check_new(actor: Actor, new: NewRecord) -> str:
    """The checks that need no database. Returns the purpose."""
    prepare.check_may_write(actor, new.kind, shared=new.shared)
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
    prepare.refuse_credentials(new)
    return actor.purpose(new.purpose)


def refuse_if_private(pair: ScopePair, new: NewRecord) -> None:
    conversations = {new.conversation}
    if new.context:
        named = Context.objects.filter(id=new.context, owner=pair.person)
        conversations.update(named.values_list("conversation", flat=True))
    if any(is_private(pair.own, each) for each in conversations):
        raise Conflict("This conversation is not to be remembered.", code="not_remembered", field="conversation")


def replaces_by_key(draft: Draft) -> bool:
    record = draft.record
    return record.kind in SHARED_KINDS and record.status == Status.ACTIVE and draft.revision.key is not None


def current_for_key(actor: Actor, draft: Draft) -> Record | None:
    """The state or reference that holds the draft's key and subject."""
    key_digest = normalise.key_digest(draft.record.scope_id, draft.revision.key, draft.revision.applies_to)
    rivals = readable(actor).filter(key_digest=key_digest, kind=draft.record.kind).exclude(id=draft.record.id)
    standing = rivals.filter(status__in=(Status.ACTIVE, Status.STALE, Status.CLEARED)) if key_digest else rivals.none()
    return standing.order_by("status", "-position").first()


class Writer:
    """Stores new records for one actor, under locks that are already held."""

    def __init__(
        self, actor: Actor, pairs: dict[str, ScopePair], now: datetime, checked: prepare.Checked | None = None
    ) -> None:
        self.actor = actor
        self.pairs = pairs
        self.now = now
        self._checked = checked
        self._parents: dict[UUID, Record] = {}
        self._inputs: dict[UUID, NewRecord] = {}
        self._not_private: set[tuple[object, ...]] = set()

    def draft(self, new: NewRecord, vector: bytes | None = None) -> Draft:
        actor, now = self.actor, self.now
        pair = self.pairs[actor.purpose(new.purpose)]
        if not (new.shared and actor.is_maintainer):
            refuse_if_capture_paused(pair)
        if (origins := (new.purpose, new.conversation, new.context)) not in self._not_private:
            refuse_if_private(pair, new)
            self._not_private.add(origins)
        origin = prepare.origin_of_new(actor, new)
        defaults = {"origin": origin, "speaker": prepare.default_speaker(actor, origin), "said_at": now}
        revision = prepare.new_revision(actor, Change.CREATED, now, **defaults | prepare.fields_given(new))
        if new.kind == Kind.WORKING and new.expires_at is None:
            revision.expires_at = (new.valid_from or now) + WORKING_LIFE
        prepare.check_dates(new.kind, revision, now)
        fields = new.model_dump(include={"kind", "conversation", "pinned", "tags"})
        record = store.new_record(pair.scope(shared=new.shared), now=now, sourced=actor.is_source, **fields)
        named = prepare.resolve_parents(actor, new, record, now) or []
        # One copy of a long parent, however many of a batch rest on it.
        parents = [self._parents.setdefault(each.current.id, each) for each in named]
        if new.kind in DERIVED_KINDS and not parents:
            raise Invalid(f"depends_on: Name the records that this {new.kind} was drawn from.", field="depends_on")
        if new.kind == Kind.MESSAGE and origin == Origin.PERSON and parents:
            raise Invalid("depends_on: A person's own turn rests on nothing.", field="depends_on")
        if new.kind in DERIVED_KINDS and "applies_to" not in new.model_fields_set:
            # What holds for one case must not go global by being retold.
            revision.applies_to = subjects.pop() if len(subjects := prepare.subjects(parents)) == 1 else None
        draft = Draft(record, revision, parents, sorted(new.readers), vector)
        if new.kind == Kind.MESSAGE:
            record.context_id = new.context
        guards.refuse_removed(draft)
        active = prepare.judge(actor, pair, draft, new, correction=False, checked=self._checked)
        record.status = Status.ACTIVE if active else Status.PROPOSED
        self._inputs[record.id] = new
        return draft

    def save(self, drafts: Sequence[Draft]) -> list[Remembered]:
        for draft in drafts:
            draft.content_digest = store.content_digest(draft)
        twins = self._twins(drafts)
        results: list[Remembered] = []
        waiting: list[Draft] = []
        for draft in drafts:
            if replaces_by_key(draft) and (standing := current_for_key(self.actor, draft)):
                self._add(waiting)
                waiting = []
                results.append(Remembered(self._report_again(standing, draft), created=False))
                continue
            twin = next(
                (record for record, readers in twins[draft.content_digest] if _is_twin(draft, record, readers)), None
            )
            results.append(Remembered(twin or draft.record, created=twin is None))
            if twin is None:
                waiting.append(draft)
                if draft.content_digest:
                    twins[draft.content_digest].append((draft.record, list(draft.readers)))
        self._add(waiting)
        return results

    def _twins(self, drafts: Sequence[Draft]) -> dict[UUID | None, list[tuple[Record, list[str]]]]:
        found = by_column("content_digest", {draft.content_digest for draft in drafts if draft.content_digest})
        standing = unusable_reasons(self.actor, found, self.now)
        readers = links([(record, record.current) for record in found if record.restricted]).readers
        twins: dict[UUID | None, list[tuple[Record, list[str]]]] = defaultdict(list)
        for record in found:
            lapsed = record.kind == Kind.WORKING and standing.get(record.id) == Omission.EXPIRED
            unseen = self.actor.is_agent and record.status == Status.ACTIVE and self.pairs[record.purpose].recall_paused
            if record.id in standing and not lapsed and not unseen:
                twins[record.content_digest].append((record, sorted(readers[record.id])))
        return twins

    def _add(self, drafts: Sequence[Draft]) -> None:
        by_scope: dict[Scope, list[Draft]] = defaultdict(list)
        for draft in drafts:
            by_scope[draft.record.scope].append(draft)
        for scope, theirs in by_scope.items():
            store.add_records(scope, theirs, self.now)
            proposals = [
                propose.new_proposal(self.actor, self.pairs[scope.purpose], each.record, "create", None, self.now)
                for each in theirs
                if each.record.status == Status.PROPOSED
            ]
            propose.propose(scope, proposals, self.now)
            self._log("record.created", scope, theirs[0].record.id if len(theirs) == 1 else None, len(theirs))

    def _report_again(self, standing: Record, draft: Draft) -> Record:
        new, scope, revision = self._inputs[draft.record.id], draft.record.scope, draft.revision
        if new.source.at is None:
            revision.said_at = max(revision.said_at, standing.current.said_at)
        prepare.check_order(standing, revision)
        if draft.parents:
            prepare.refuse_cycle({each.id for each in draft.parents}, {standing.id, *graph.descendants([standing.id])})
        revision.change = Change.REPORTED
        invalidate(None, scope, [standing.id], Change.REPORTED, self.now)
        store.add_version(scope, Draft(standing, revision, draft.parents, vector=draft.vector), Status.ACTIVE, self.now)
        if given := new.model_dump(include={"pinned", "tags"}, exclude_unset=True):
            store.change(standing, self.now, **given)
        if "readers" in new.model_fields_set:
            store.set_readers(standing, new.readers, self.now)
        self._log("record.reported", scope, standing.id)
        return standing

    def _log(self, action: str, scope: Scope, subject: UUID | None, count: int = 1) -> None:
        activity.log(self.actor, action, scope, self.now, subject=subject, count=count)


def _is_twin(draft: Draft, record: Record, readers: list[str]) -> bool:
    stands = record.status == Status.ACTIVE or record.status == draft.record.status
    return stands and readers == list(draft.readers) and (record.pinned or not draft.record.pinned)
