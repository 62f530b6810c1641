"""What a change reaches. A preview shows the plan, and the change applies the same one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Length

from accounts.actor import Actor
from memoryapp.access import graph, manifests
from memoryapp.access.contexts import visible_contexts
from memoryapp.access.records import readable
from memoryapp.access.usable import LOOSE_LINK, RETELLING_LINK
from memoryapp.changes import related_turns
from memoryapp.changes.matches import Basis, Match
from memoryapp.common.choices import FOR_A_JOB, OPEN_JOBS, Kind, Status
from memoryapp.common.sql import ids_of, in_ids
from memoryapp.jobs.queries import visible_jobs
from memoryapp.models import Context, Dependency, Job, JobInput, Record, Revision
from memoryapp.text import spans
from memoryapp.text.spans import Copies


class Cause(Enum):
    CORRECTED = auto()  # New words.
    REVISED = auto()  # A new value under the same words, or a working note's new words.
    AMENDED = auto()  # A correction of dates, key or links alone.
    REPORTED = auto()  # A source's newer state, or a section's new edition.
    REBUILT = auto()
    CLEARED = auto()
    DROPPED = auto()  # A shared record that a newer one, or a new edition, puts out of use.
    REQUESTED = auto()  # The person asked in a chat to forget it, and has yet to confirm the erasure.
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
    Cause.REQUESTED: Effects("requested", withholds=True),
    Cause.ERASED: Effects("erased", withholds=True, fingerprints=True, erases=True),
    Cause.EXPIRED: Effects("erased", erases=True),
}


@dataclass(frozen=True)
class ChangePlan:
    cause: Cause
    # The records named and, for an erasure, all that goes with them.
    changing: set[UUID]
    # What rests on those, or retells what is withheld. The active ones among them go stale.
    dependents: set[UUID]
    stale: set[UUID]
    # The sentences that leave recall, and those of them that an erasure destroys.
    matches: Sequence[Match]
    destroyed: Collection[Match]

    @cached_property
    def withheld(self) -> set[UUID]:
        """Return the ids of the records that lose a sentence, or all of their words."""
        return {match.record for match in self.matches}

    @property
    def effects(self) -> Effects:
        return EFFECTS[self.cause]

    @property
    def reached(self) -> set[UUID]:
        return self.changing | self.stale | self.withheld

    @property
    def contexts(self) -> QuerySet[Context]:
        """Return the contexts that it outdates, less those made for a job of ours, which answered nobody."""
        held = manifests.holding_present_version(self.reached)
        return Context.objects.filter(id__in=in_ids(held)).exclude(history=FOR_A_JOB)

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
            return Revision.objects.filter(record_id__in=in_ids(self.changing))
        return Revision.objects.filter(head_of__in=in_ids(self.changing))


def plan_change(
    cause: Cause, records: Collection[UUID], matches: Sequence[Match] = (), destroyed: Collection[Match] = ()
) -> ChangePlan:
    """Work out what changing these records reaches, in a number of queries that does not grow with them.

    `matches` are the sentences that `finding` found to state them. An erasure destroys those in `destroyed`.
    """
    effects, changing, destroyed = EFFECTS[cause], set(records), set(destroyed)
    shared = ids_of(Record.objects.filter(id__in=in_ids(changing), owner=None))
    if effects.erases:
        changing |= _left_with_nothing(destroyed)
        changing = _erased_with(changing - shared, shared)
        destroyed |= {*_summaries_retelling(destroyed), *(_copies_in_summaries(records) if effects.withholds else ())}
    replies = _given_shared(shared) if shared and effects.withholds else []
    matches = [match for match in dict.fromkeys([*matches, *destroyed, *replies]) if match.record not in changing]
    retelling = _retelling({match.record for match in matches})
    dependents = retelling | graph.descendants((changing - shared) | retelling, replies=False)
    dependents = (dependents | (graph.descendants(shared) if shared else set())) - changing
    stale = ids_of(Record.objects.filter(id__in=in_ids(dependents), status=Status.ACTIVE))
    if not effects.erases:
        # These are out of use as a whole, and come back only in new words or with what they rest on.
        matches = [match for match in matches if match.record not in dependents or match.basis == Basis.REPLY]
    return ChangePlan(cause, changing, dependents, stale, matches, destroyed.intersection(matches))


def entire(
    records: QuerySet[Record], basis: Basis, because: Callable[[UUID], UUID | None] = lambda _: None
) -> list[Match]:
    """Match all of each record's text."""
    rows = records.filter(head__isnull=False).values_list("id", "version", Length("head__text"))
    return [Match(record_id, version, 0, length, because(record_id), basis) for record_id, version, length in rows]


def _given_shared(shared: set[UUID]) -> list[Match]:
    """Match every reply that was given a shared record. Those are many people's, too many to read under a lock."""
    given = related_turns.replies_given(shared | graph.descendants(shared, replies=False))
    replies, first = Record.objects.filter(id__in=in_ids(given)), min(shared)
    return entire(replies, Basis.REPLY, lambda reply: given[reply] if given[reply] in shared else first)


def _retelling(withheld: set[UUID]) -> set[UUID]:
    if not withheld:
        return set()
    edges = Dependency.objects.filter(RETELLING_LINK, parent_id__in=in_ids(withheld), revision=F("record__head"))
    return set(edges.values_list("record_id", flat=True))


def _left_with_nothing(destroyed: Collection[Match]) -> set[UUID]:
    """Return the records that lose every word, and so go altogether. A turn that something rests on keeps its place."""
    if not destroyed:
        return set()
    cut = defaultdict(list)
    for match in destroyed:
        cut[match.record].append((match.start, match.end))
    built_on = Q(Exists(Dependency.objects.filter(~LOOSE_LINK, parent=OuterRef("id"))), kind=Kind.MESSAGE)
    records = Record.objects.filter(~built_on, id__in=in_ids(cut), recipe=None, head__isnull=False)
    rows = records.values_list("id", "head__text", "kind", "head__value")
    return {
        record_id
        for record_id, text, kind, value in rows
        if not spans.without(text, cut[record_id]) or (value is not None and kind != Kind.MESSAGE)
    }


def _summaries_retelling(destroyed: Collection[Match]) -> list[Match]:
    """Match our own summaries of the records that lose words. They are written again from what is left."""
    if not destroyed:
        return []
    drawn = graph.ever_drawn_from({match.record for match in destroyed}, replies=False)
    return entire(Record.objects.filter(id__in=in_ids(drawn), recipe__isnull=False), Basis.SOURCE)


def _copies_in_summaries(records: Collection[UUID]) -> list[Match]:
    scopes = Record.objects.filter(id__in=in_ids(records), owner__isnull=False).values("scope_id")
    summaries = Record.objects.filter(scope__in=scopes, kind=Kind.SUMMARY).exclude(status=Status.ERASED)
    if not (rows := list(summaries.exclude(id__in=in_ids(records)).values_list("id", "version", "head__text"))):
        return []
    copies = copies_of(records)
    return [Match(row[0], row[1], *span, None, Basis.EXACT) for row in rows for span in copies.in_text(row[2])]


def copies_of(records: Collection[UUID], more: Iterable[str] = ()) -> Copies:
    """Prepare to find the sentences of these records' versions. A summary's are left out, as they state other facts."""
    revisions = Revision.objects.filter(record_id__in=in_ids(records)).exclude(record__kind=Kind.SUMMARY)
    return Copies(chain(more, revisions.values_list("text", flat=True).iterator()))


def _erased_with(personal: set[UUID], shared: set[UUID]) -> set[UUID]:
    """Return the records and all that was ever drawn from them. A shared one takes the replies that were given it."""
    erased: set[UUID] = set()
    while shared:
        shared = graph.ever_drawn_from(shared) - erased
        erased |= shared
        shared = related_turns.replies_given(shared).keys() - erased
    erased |= graph.ever_drawn_from(personal, replies=False)
    return ids_of(Record.objects.filter(id__in=in_ids(erased)).exclude(status=Status.ERASED))


def ever_holding(record_ids: Collection[UUID]) -> Q:
    """Match the contexts that held any version of one of these records."""
    return Q(id__in=in_ids(manifests.holding(record_ids)))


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
        return self.records(self.plan.withheld).filter(kind=Kind.MESSAGE)

    @property
    def contexts(self) -> QuerySet[Context]:
        reached = Q(id__in=self.plan.contexts.values("id"))
        if self.plan.effects.erases:
            reached |= ever_holding(self.plan.changing)
        return visible_contexts(self.actor).filter(reached)

    @property
    def jobs(self) -> QuerySet[Job]:
        return visible_jobs(self.actor).filter(id__in=self.plan.jobs.values("id"))
