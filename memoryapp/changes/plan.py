"""What a change reaches. A preview shows the plan, and the change applies the same one."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from uuid import UUID

from django.db.models import F, Q, QuerySet

from accounts.actor import Actor
from memoryapp.access import graph
from memoryapp.access.contexts import visible_contexts
from memoryapp.access.records import readable
from memoryapp.changes import related_turns
from memoryapp.common.choices import FOR_A_JOB, OPEN_JOBS, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.jobs.queries import visible_jobs
from memoryapp.models import Context, ContextEntry, Job, JobInput, Record, Revision


class Cause(Enum):
    CORRECTED = auto()  # New words.
    REVISED = auto()  # A new value under the same words, or a working note's new words.
    AMENDED = auto()  # A correction of dates, key or links alone.
    REPORTED = auto()  # A source's newer state, or a section's new edition.
    REBUILT = auto()
    CLEARED = auto()
    DROPPED = auto()  # A shared record that a newer one, or a new edition, puts out of use.
    ERASED = auto()
    EXPIRED = auto()  # Erased by retention, which says nothing against the words.


@dataclass(frozen=True)
class Effects:
    """What a cause does, beside making dependents stale. `notice` is what outdated contexts are told."""

    notice: str
    withholds: bool = False
    fingerprints: bool = False
    erases: bool = False


EFFECTS = {
    Cause.CORRECTED: Effects("corrected", withholds=True, fingerprints=True),
    Cause.REVISED: Effects("corrected", withholds=True),
    Cause.AMENDED: Effects("corrected"),
    Cause.REPORTED: Effects("reported"),
    Cause.REBUILT: Effects("rebuilt"),
    Cause.CLEARED: Effects("cleared", withholds=True, fingerprints=True),
    Cause.DROPPED: Effects("cleared", withholds=True),
    Cause.ERASED: Effects("erased", withholds=True, fingerprints=True, erases=True),
    Cause.EXPIRED: Effects("erased", erases=True),
}


@dataclass(frozen=True)
class ChangePlan:
    cause: Cause
    # The records named and, for an erasure, all that goes with them.
    changing: set[UUID]
    # What rests on those, or summarises a withheld turn. The active ones among them go stale.
    dependents: set[UUID]
    stale: set[UUID]
    # The turns that leave recall, and those of them that an erased record's words came from.
    withheld: set[UUID]
    sources_kept: set[UUID]

    @property
    def effects(self) -> Effects:
        return EFFECTS[self.cause]

    @property
    def reached(self) -> set[UUID]:
        return self.changing | self.stale | self.withheld

    @property
    def contexts(self) -> QuerySet[Context]:
        """Return the contexts that it outdates, less those made for a job of ours, which answered nobody."""
        entries = ContextEntry.objects.filter(record_id__in=in_ids(self.reached), version=F("record__version"))
        return Context.objects.filter(id__in=entries.values("context_id")).exclude(history=FOR_A_JOB)

    @property
    def jobs(self) -> QuerySet[Job]:
        """Return the unfinished jobs that it cancels."""
        inputs = JobInput.objects.filter(record_id__in=in_ids(self.reached))
        return Job.objects.filter(status__in=OPEN_JOBS, id__in=inputs.values("job_id"))

    @property
    def fingerprinted(self) -> QuerySet[Revision]:
        """Return the words that no model or import may bring back."""
        if not self.effects.fingerprints:
            return Revision.objects.none()
        if self.effects.erases:
            return Revision.objects.filter(record_id__in=in_ids(self.changing | self.sources_kept))
        turns = self.withheld if self.cause == Cause.CLEARED else set()
        return Revision.objects.filter(head_of__in=in_ids(self.changing | turns))


def plan_change(
    cause: Cause, records: Collection[UUID], *, sources: bool = False, withheld: Collection[UUID] = ()
) -> ChangePlan:
    """Work out what changing these records reaches, in a number of queries that does not grow with them.

    `sources` makes an erasure take the turns that they were drawn from. `withheld` names further turns to withhold.
    """
    effects, changing, turns, said = EFFECTS[cause], set(records), set(withheld), set()
    if effects.erases:
        said = related_turns.sources(changing)
        changing |= said if sources else set()
    if effects.withholds:
        turns |= related_turns.to_withhold(changing)
    if effects.erases:
        changing = _erased_with(changing)
    turns -= changing
    summaries = related_turns.summaries_of(turns)
    dependents = (summaries | graph.descendants(changing | summaries)) - changing
    stale = ids_of(Record.objects.filter(id__in=in_ids(dependents), status=Status.ACTIVE))
    return ChangePlan(cause, changing, dependents, stale, turns, said & turns)


def _erased_with(records: set[UUID]) -> set[UUID]:
    """Return the records, all that was ever drawn from them, and the replies that were given any of those."""
    erased: set[UUID] = set()
    while records:
        records = graph.ever_drawn_from(records) - erased
        erased |= records
        records = related_turns.replies_given(records) - erased
    return ids_of(Record.objects.filter(id__in=in_ids(erased)).exclude(status=Status.ERASED))


def ever_holding(record_ids: Collection[UUID]) -> Q:
    """Match the contexts that held any version of one of these records."""
    return Q(id__in=ContextEntry.objects.filter(record_id__in=in_ids(record_ids)).values("context_id"))


@dataclass(frozen=True)
class Reach:
    """A plan as one actor may see it. A change to a shared record also reaches other people's memory."""

    actor: Actor
    plan: ChangePlan

    def records(self, ids: Collection[UUID]) -> QuerySet[Record]:
        return readable(self.actor).filter(id__in=in_ids(ids))

    @property
    def removed(self) -> QuerySet[Record]:
        """Return the records that an erasure destroys, or that another change takes out of use."""
        plan = self.plan
        return self.records(plan.changing if plan.effects.erases else plan.changing | plan.dependents)

    @property
    def messages(self) -> QuerySet[Record]:
        return self.records(self.plan.withheld)

    @property
    def contexts(self) -> QuerySet[Context]:
        reached = Q(id__in=self.plan.contexts.values("id"))
        if self.plan.effects.erases:
            reached |= ever_holding(self.plan.changing)
        return visible_contexts(self.actor).filter(reached)

    @property
    def jobs(self) -> QuerySet[Job]:
        return visible_jobs(self.actor).filter(id__in=self.plan.jobs.values("id"))


def reach_of_correction(actor: Actor, record: Record) -> Reach:
    return Reach(actor, plan_change(Cause.CORRECTED, [record.id]))
