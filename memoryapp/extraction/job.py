"""The job that asks the configured model what a person's new turns hold. `save` stores the answer."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any
from uuid import UUID

from django.utils import timezone
from pydantic import ValidationError

from accounts.actor import Actor
from memoryapp.access.usable import About, usable
from memoryapp.common.choices import JobStatus, Kind, Origin
from memoryapp.extraction.answer import (
    Answer,
    FoundFact,
    Known,
    Piece,
    SaidTurn,
    batches,
    candidates,
    most_memories,
    question,
)
from memoryapp.extraction.save import FACTS, Saver
from memoryapp.jobs import queue as jobs
from memoryapp.jobs.queue import JobCancelled, JobFailed
from memoryapp.llm import prompts, providers
from memoryapp.models import Job, Record
from memoryapp.records import model_calls
from memoryapp.records.queries import by_ids
from memoryapp.scopes.locks import locked_scope
from memoryapp.scopes.queries import ScopePair
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, rank
from memoryapp.text import tokens

PROMPT = Path(__file__).with_name("extract.v1.md")
KNOWN_FACTS = 12
HITS_READ = 50
BATCH_TOKENS = range(64, 4001)
ANY_SUBJECT = About(None, None)


def extract(job: Job) -> None:
    model = providers.default_model()
    if model is None:
        raise JobFailed("Extraction needs a language model, and none is configured.")
    if job.scope.owner is None:
        raise JobCancelled
    # A member's rights, whatever the person's role.
    Extraction(job, Actor(job.scope.tenant_id, job.scope.owner, "app"), model).run()


class Extraction:
    def __init__(self, job: Job, actor: Actor, model: providers.Model) -> None:
        self.job, self.actor, self.model = job, actor, model
        self.prompt = prompts.load(PROMPT)
        self.shown: dict[UUID, Record] = {}
        self.found: list[FoundFact] = []
        spare = model.context_window - model.max_output_tokens - providers.estimate(self._payload([], []))
        # The answer repeats the words twice, as quote and as text. The known facts get as much room as the turns.
        self.room = min(spare // 3, model.max_output_tokens // 2, BATCH_TOKENS[-1])
        if self.room not in BATCH_TOKENS:
            raise JobFailed("The model's context window or output limit is too small for extraction.")

    def run(self) -> None:
        said = self._turns(timezone.now())
        turns = [
            SaidTurn(head.record_id, head.said_at.astimezone(self.actor.zone).date(), head.text, head.qualifications)
            for head in (turn.given for turn in said)
        ]
        for batch in batches(turns, self.room):
            self.found += self._ask(batch)
        vectors = embedder.embed([each.dated for each in self.found]) if self.found else []
        now = timezone.now()
        with jobs.saving(self.job, now) as pair:
            said = self._still_wanted(pair, now)
            if self._shown_changed(pair, now):
                # The answer may rest on the old words. The turns are still new, so another job reads them afresh.
                Job.objects.filter(id=self.job.id).update(status=JobStatus.CANCELLED)
                jobs.enqueue(pair.scope(shared=False), self.job.kind, now, inputs=said)
                return
            saver = Saver(self.actor, pair, now, self.model.name, self.prompt.version, list(self.shown))
            order = {turn.id: turn.position for turn in said}
            for candidate, vector in sorted(
                zip(self.found, vectors, strict=True), key=lambda found: order[found[0].turn]
            ):
                saver.save(candidate, vector)

    def _turns(self, now: datetime) -> list[Record]:
        inputs = Record.objects.filter(id__in=self.job.inputs.values("record_id")).select_related("head")
        turns = list(inputs.order_by("position"))
        if jobs.is_outdated(self.job) or len(usable(self.actor, turns, now)) != len(turns):
            raise JobCancelled
        return [each for each in turns if each.kind == Kind.MESSAGE and each.current.origin == Origin.PERSON]

    def _still_wanted(self, pair: ScopePair, now: datetime) -> list[Record]:
        if pair.capture_paused or not pair.own or pair.own.epoch != self.job.epoch:
            raise JobCancelled
        return self._turns(now)

    def _shown_changed(self, pair: ScopePair, now: datetime) -> bool:
        versions = {each.id: each.version for each in usable(self.actor, by_ids(self.shown).values(), now)}
        changed = any(versions.get(each.id) != each.version for each in self.shown.values())
        return changed or (pair.recall_paused and bool(self.shown))

    def _ask(self, batch: Sequence[Piece]) -> list[FoundFact]:
        now = timezone.now()
        queries = [*(piece.text for piece in batch), ""]
        rankings = [
            rank([self.job.scope], Ask(each, now, None, None, frozenset(), self.actor.zone)) for each in queries
        ]
        lists = [*(each.relevant for each in rankings[:-1]), rankings[0].preferences, rankings[-1].relevant]
        closest = [hit.id for hit in chain(*zip_longest(*(islice(each, HITS_READ) for each in lists))) if hit]
        with locked_scope(self.job.scope) as pair:
            self._still_wanted(pair, now)
            if not jobs.this_attempt(self.job).exists():
                raise JobCancelled
            known, facts = self._known([] if pair.recall_paused else closest, now)
            payload = self._payload(batch, known)
            earlier = {each.id for each in known}
            turns = [*(each.turn for each in self.found if each.id in earlier), *(piece.turn.id for piece in batch)]
            sent = by_ids([*facts, *turns])
            records = [sent[each] for each in dict.fromkeys([*facts, *turns])]
            model_calls.account(pair, records, self.model.provider, None if self.found else payload, now)
        answer = self._read(model_calls.answer(self.job, self.model.provider, payload))
        return candidates(answer, batch, known, self.actor.require_person().handle)

    def _known(self, closest: Sequence[UUID], now: datetime) -> tuple[list[Known], list[UUID]]:
        """Choose the facts that the model may name as replaced: the closest usable ones, and this job's latest."""
        records = {each.id: each for each in usable(self.actor, by_ids(closest).values(), now, ANY_SUBJECT)}
        facts = [records[each] for each in dict.fromkeys(closest) if each in records and records[each].kind in FACTS]
        ours = [Known(each.id, each.dated) for each in reversed(self.found) if each.kind in FACTS and each.grounded]
        known: list[Known] = []
        room = self.room
        for each in chain(*zip_longest((Known(fact.id, fact.given.text) for fact in facts), ours)):
            if each and len(known) < KNOWN_FACTS and (size := tokens.in_json(each.text)) <= room:
                known.append(each)
                room -= size
        shown = [each.id for each in known if each.id in records]
        self.shown = {each: records[each] for each in shown} | self.shown
        return known, shown

    def _payload(self, batch: Sequence[Piece], known: Sequence[Known]) -> dict[str, Any]:
        parts, schema = [question(batch, known)], Answer.model_json_schema()
        if self.model.provider == "compatible":
            # A small model repeats itself until it is cut off, unless the server's grammar ends the list.
            schema["properties"]["memories"]["maxItems"] = most_memories(batch)
        return providers.build(self.model, providers.Prompt(self.prompt.text, parts, "memories", schema))

    def _read(self, text: str) -> Answer:
        try:
            return Answer.model_validate_json(text)
        except ValidationError:
            raise JobFailed("The model's reply was not a complete list of memories in the form asked for.") from None
