"""Saving what extraction found, as new records, corrections and conflicts. The scope's lock is held."""

import logging
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from accounts.actor import Actor
from accounts.errors import Problem, TooLarge
from accounts.inputs import parse
from memoryapp.access.usable import usable
from memoryapp.changes import fingerprints
from memoryapp.common.choices import Change, Kind, Origin, ProposalStatus, Status
from memoryapp.extraction import grounding
from memoryapp.extraction.answer import FoundFact
from memoryapp.models import Proposal, Record, Revision
from memoryapp.records import guards
from memoryapp.records.commit import commit, needs_review
from memoryapp.records.draft import Draft, content_of, new_revision
from memoryapp.records.inputs import Correction, NewRecord
from memoryapp.records.parents import parents_now, quoted_parent
from memoryapp.records.prepare import WORKING_LIFE, Preparer
from memoryapp.records.queries import by_ids
from memoryapp.scopes.queries import ScopePair
from memoryapp.text import normalise, relative_dates

logger = logging.getLogger(__name__)

FACTS = (Kind.REPORT, Kind.PREFERENCE)


class Saver:
    def __init__(
        self, actor: Actor, pair: ScopePair, now: datetime, model: str, prompt_version: str, shown: Sequence[UUID]
    ) -> None:
        self.actor, self.pair, self.now = actor, pair, now
        self.scope = pair.scope(shared=False)
        self.author = {"origin": Origin.MODEL, "model": model, "prompt_version": prompt_version}
        # The record that each known fact is, and that each candidate has become.
        self.records = {each: each for each in shown}

    def save(self, candidate: FoundFact, vector: bytes | None) -> None:
        """Save one fact. One that is refused leaves nothing behind, and costs no other."""
        try:
            with transaction.atomic():
                if record := self._save(candidate, vector):
                    self.records[candidate.id] = record.id
        except Problem as problem:
            if isinstance(problem, TooLarge) and problem.field == "purpose":
                raise
            logger.info("A memory drawn from %s was refused: %s.", candidate.turn, problem.code)

    def _save(self, candidate: FoundFact, vector: bytes | None) -> Record | None:
        turn = by_ids([candidate.turn])[candidate.turn]
        old = self._other(candidate, turn)
        if old and not grounding.says_the_same(candidate.dated, old.current.text):
            differs = candidate.relation == "differs" and grounding.same_matter(candidate.text, old.current.text)
            if candidate.relation == "replaces" or (differs and self._would_be_outranked(old)):
                return self._correct(candidate, turn, old, vector)
            if differs:
                return self._create(candidate, turn, vector, rival=old)
        return self._create(candidate, turn, vector)

    def _other(self, candidate: FoundFact, turn: Record) -> Record | None:
        """Return the usable fact that the model named. Two things said in one turn never replace each other."""
        if candidate.other not in self.records or candidate.kind not in FACTS:
            return None
        named = usable(self.actor, by_ids([self.records[candidate.other]]).values(), self.now)
        return next((old for old in named if old.kind in FACTS and turn not in parents_now(old)), None)

    def _content(self, candidate: FoundFact, turn: Record) -> dict[str, Any]:
        source = {"quote": candidate.quote, "ref": turn.conversation}
        parents = [{"id": str(turn.id), "version": turn.version}]
        return self.author | {"text": candidate.text, "source": source, "depends_on": parents}

    def _finish(self, draft: Draft, candidate: FoundFact) -> None:
        """Add our own dates to the text, now that the model's words have been checked."""
        revision = draft.revision
        guards.refuse_removed(draft)
        revision.text, revision.editor_id = candidate.dated, None

    def _create(
        self, candidate: FoundFact, turn: Record, vector: bytes | None, rival: Record | None = None
    ) -> Record | None:
        fields = self._content(candidate, turn) | {"purpose": turn.purpose, "kind": candidate.kind}
        if candidate.kind == Kind.WORKING:
            if (end := self._end_of_request(candidate, turn)) <= self.now:
                return None
            fields |= {"conversation": turn.conversation, "expires_at": end.isoformat()}
        if rival:
            fields["key"] = rival.current.key or f"fact.{rival.id.hex[:12]}"
        draft = Preparer(self.actor, self.now, found=candidate.findings).new(parse(NewRecord, fields))
        draft.vector = vector
        self._finish(draft, candidate)
        if repeated := self._repeated(draft):
            return repeated
        record = commit(self.actor, self.pair, [draft], self.now)[0].record
        if rival and rival.current.key is None and record.status == Status.ACTIVE:
            self._give_key(rival, fields["key"])
        return record

    def _end_of_request(self, candidate: FoundFact, turn: Record) -> datetime:
        said_at = turn.current.said_at.astimezone(self.actor.zone)
        days = relative_dates.days_named(candidate.text, said_at.date())
        ends = (datetime.combine(day + timedelta(days=1), time(), self.actor.zone) for day in days)
        return max([said_at + WORKING_LIFE, *ends])

    def _repeated(self, draft: Draft) -> Record | None:
        """Find a record that says this already. A waiting or rejected one counts only if this would wait."""
        record, text = draft.record, draft.revision.text
        bare = text.rstrip(".。")
        alike = Q(head__text__iexact=bare) | Q(head__text__iexact=f"{bare}.") | Q(head__text=f"{bare}。")
        known = self.scope.records.filter(alike | Q(id__in=self.records.values()), head__applies_to=None)
        if record.kind == Kind.WORKING:
            known = known.filter(kind=Kind.WORKING, conversation=record.conversation)
        else:
            known = known.filter(kind__in=(*FACTS, Kind.INFERENCE), head__isnull=False)
        same = [each for each in known.select_related("head") if grounding.says_the_same(text, each.current.text)]
        undecided = (each for each in same if each.status in (Status.PROPOSED, Status.REJECTED))
        in_use = usable(self.actor, same, self.now)
        return next(iter(in_use), None) or (next(undecided, None) if needs_review(draft, self.pair) else None)

    def _would_be_outranked(self, old: Record) -> bool:
        scopes = (self.scope, self.pair.scope(shared=True))
        key_digests = [
            key_digest for scope in scopes if (key_digest := normalise.key_digest(scope.id, old.current.key, None))
        ]
        rivals = Record.objects.filter(Q(id=old.id) | Q(key_digest__in=key_digests), status=Status.ACTIVE)
        return rivals.filter(~Q(head__origin=Origin.MODEL) | Q(owner=None)).exists()

    def _give_key(self, old: Record, key: str) -> None:
        fields = content_of(old.current) | {"key": key, "reason": "A later statement differs from this."}
        revision = new_revision(None, Change.EDITED, self.now, **fields)
        commit(self.actor, self.pair, [Draft(old, revision, parents_now(old))], self.now)

    def _correct(self, candidate: FoundFact, turn: Record, old: Record, vector: bytes | None) -> Record | None:
        pending = Proposal.objects.filter(record=old, base_version=old.version, status=ProposalStatus.PENDING)
        if pending.filter(revision__text=candidate.dated).exists():
            return None
        certain = (
            candidate.grounded
            and candidate.relation == "replaces"
            and grounding.shows_replacement(candidate.text, candidate.passage, old.current.text)
            and _is_later(turn, old)
        )
        if certain:
            self._allow_return(old, candidate.dated)
        fields = self._content(candidate, turn) | dict.fromkeys(("value", "valid_from", "expires_at", "review_at"))
        correction = parse(Correction, fields | {"expected_version": old.version, "reason": "Said in a conversation."})
        draft = Preparer(self.actor, self.now, found=candidate.findings).correction(old, correction)
        draft.vector, draft.waits = vector, draft.waits or not certain
        self._finish(draft, candidate)
        return None if commit(self.actor, self.pair, [draft], self.now)[0].proposal else old

    def _allow_return(self, old: Record, text: str) -> None:
        """Let a later turn undo an earlier one's correction: desk 4, 9, then 4 again, all before the job ran."""
        removed = fingerprints.removed_at(self.scope.id, [text]).get(text)
        by_a_turn = old.revisions.filter(change=Change.CORRECTED, prompt_version=self.author["prompt_version"])
        if removed and by_a_turn.filter(created_at=removed, version__isnull=False).exists():
            same = [each.id for each in old.revisions.all() if normalise.plain(each.text) == normalise.plain(text)]
            fingerprints.forgive(Revision.objects.filter(id__in=same))


def _is_later(turn: Record, old: Record) -> bool:
    """Say whether the turn is newer than the record, so that a late job cannot undo what was said since."""
    head = old.current
    if head.origin == Origin.MODEL and (said := quoted_parent(head.quote, parents_now(old))):
        return (turn.current.said_at, turn.position) > (said.current.said_at, said.position)
    return turn.current.said_at >= (head.said_at if head.change == Change.CREATED else head.created_at)
