"""Saving the facts of one turn, as new memories, corrections and links."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from accounts.actor import Actor
from memoryapp.activity import log as activity
from memoryapp.changes import finding
from memoryapp.changes.finding import Found
from memoryapp.common.choices import Change, Kind, Origin, ProposalStatus, Status
from memoryapp.extraction import turns
from memoryapp.extraction.found import FoundFact, Outcome
from memoryapp.extraction.placing import Placed
from memoryapp.models import Proposal, Record, Revision
from memoryapp.records.commit import commit, question_of
from memoryapp.records.draft import Draft, new_record, new_revision
from memoryapp.records.prepare import WORKING_LIFE
from memoryapp.records.repeats import link_repeat
from memoryapp.scopes.queries import ScopePair
from memoryapp.text import relative_dates


@dataclass(frozen=True)
class Saver:
    actor: Actor
    turn: Record
    # The `model` and `prompt_version` of a model's wording.
    author: Mapping[str, str]
    # Whether all must wait for review, whatever the settings.
    offers: bool = False

    def search(self, placed: Placed, now: datetime) -> Found | None:
        """Find where else the replaced memory was said. Call it before the lock."""
        if placed.replaces is None:
            return None
        return finding.find(self.turn.scope, question_of(self._correction(placed, placed.replaces, now)))

    def save(self, pair: ScopePair, placed: Placed, found: Found | None, now: datetime) -> Outcome:
        fact, old = placed.fact, placed.replaces
        if turns.was_removed(fact, self.turn):
            return Outcome("dropped", fact.by, "previously_removed")
        if (repeated := placed.repeats) and _is_as_read(repeated):
            if link_repeat(repeated, self.turn):
                return Outcome("linked", fact.by, record=repeated.id)
            rejected = repeated.status == Status.REJECTED
            return Outcome("dropped", fact.by, "rejected_before" if rejected else "known", repeated.id)
        if old and _is_as_read(old):
            return self._correct(pair, placed, old, found, now)
        return self._create(pair, placed, now)

    def _create(self, pair: ScopePair, placed: Placed, now: datetime) -> Outcome:
        fact, scope = placed.fact, pair.scope(shared=False)
        record, revision = new_record(scope, kind=fact.kind, now=now), self._revision(fact, Change.CREATED, now)
        if fact.kind == Kind.WORKING:
            record.conversation, revision.expires_at = self.turn.conversation, self._end_of_request(fact)
            if revision.expires_at <= now or not record.conversation:
                return Outcome("dropped", fact.by, "one_off_request")
        commit(self.actor, pair, [self._draft(record, revision, placed)], now)
        activity.log(self.actor, "record.created", scope, now, subject=record.id)
        if record.status == Status.PROPOSED:
            return Outcome("proposed", fact.by, self._why_it_waits(fact), record.id)
        return Outcome("saved", fact.by, record=record.id)

    def _correct(self, pair: ScopePair, placed: Placed, old: Record, found: Found | None, now: datetime) -> Outcome:
        fact = placed.fact
        pending = Proposal.objects.filter(record=old, base_version=old.version, status=ProposalStatus.PENDING)
        if pending.filter(revision__text=fact.text).exists():
            return Outcome("dropped", fact.by, "known", old.id)
        draft = self._correction(placed, Record.objects.select_related("head").get(id=old.id), now)
        draft.found = found
        if commit(self.actor, pair, [draft], now)[0].proposal:
            return Outcome("proposed", fact.by, self._why_it_waits(fact), old.id)
        return Outcome("corrected", fact.by, record=old.id)

    def _correction(self, placed: Placed, old: Record, now: datetime) -> Draft:
        revision = self._revision(placed.fact, Change.CORRECTED, now)
        revision.reason, revision.metadata = "Said in a conversation.", old.current.metadata
        return self._draft(old, revision, placed)

    def _draft(self, record: Record, revision: Revision, placed: Placed) -> Draft:
        fact = placed.fact
        # Though the words are the person's, it was not they who chose to have them kept.
        reviewed = fact.kind != Kind.WORKING
        waits = reviewed and (fact.waits or self.offers)
        return Draft(record, revision, [self.turn, *fact.earlier], vector=placed.vector, waits=waits, by_model=reviewed)

    def _revision(self, fact: FoundFact, change: Change, now: datetime) -> Revision:
        said = self.turn.given
        return new_revision(
            None,
            change,
            now,
            text=fact.text,
            origin=fact.origin,
            quote=said.text[slice(*fact.span)],
            source_ref=self.turn.conversation,
            speaker=said.speaker,
            said_at=said.said_at,
            said_precision=said.said_precision,
            qualifications=said.qualifications,
            flags=fact.findings.flags,
            judge_score=fact.findings.judge_score,
            **(self.author if fact.origin == Origin.MODEL else {}),
        )

    def _why_it_waits(self, fact: FoundFact) -> str:
        if fact.waits:
            return next(iter(fact.findings.flags), "inference")
        return "older_turn" if self.offers else "review"

    def _end_of_request(self, fact: FoundFact) -> datetime:
        said_at = self.turn.current.said_at.astimezone(self.actor.zone)
        days = relative_dates.days_named(fact.said, said_at.date())
        ends = (datetime.combine(day + timedelta(days=1), time(), self.actor.zone) for day in days)
        return max([said_at + WORKING_LIFE, *ends])


def _is_as_read(record: Record) -> bool:
    """Tell whether a memory has escaped the corrections that the same turn's other facts made."""
    return Record.objects.filter(id=record.id, version=record.version, withheld_spans=record.withheld_spans).exists()
