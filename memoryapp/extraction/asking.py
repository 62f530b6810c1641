"""Asking the configured language model what a turn holds."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from django.utils import timezone
from pydantic import ValidationError

from accounts.actor import Actor
from memoryapp.access.usable import About, usable
from memoryapp.extraction import answer
from memoryapp.extraction.answer import Answer, Memory
from memoryapp.extraction.found import FACTS, MODEL, FoundFact, Outcome
from memoryapp.extraction.turns import ReadTurn
from memoryapp.extraction.watch import Watch, require_wanted
from memoryapp.jobs.queue import JobFailed
from memoryapp.llm import prompts, providers
from memoryapp.models import Job, Record
from memoryapp.records import model_calls
from memoryapp.records.queries import by_ids
from memoryapp.records.turns import ROLES
from memoryapp.scopes.locks import locked_scope
from memoryapp.search.ranking import Ask, rank
from memoryapp.text import tokens
from memoryapp.text.normalise import one_line
from memoryapp.text.sentences import gist, sentence_spans

PROMPT = Path(__file__).with_name("extract.v2.md")
KNOWN_FACTS = 12
HITS_READ = 50
MEMORIES_A_CALL = 200
PIECE_TOKENS = range(64, 4001)
# A sentence of no more tokens than this is not cut in two.
SHORT_SENTENCE = 64
ANY_SUBJECT = About(None, None)


# The memories in an answer, and the known facts by the names that it uses.
Told = tuple[list[Memory], dict[str, Record]]


class Asker:
    def __init__(self, job: Job, actor: Actor, model: providers.Model) -> None:
        self.job, self.actor, self.model = job, actor, model
        self.prompt = prompts.load(PROMPT)
        spare = model.context_window - model.max_output_tokens - providers.estimate(self._payload("", date.min, [], {}))
        # The answer repeats the words twice. The earlier turns and the known facts each get as much room as the turn.
        self.room = min(spare // 3, model.max_output_tokens // 2, PIECE_TOKENS[-1])
        too_small = "The model's context window or output limit is too small for extraction."
        # Once this is set, the job does not wait for the model again.
        self.unreachable = None if self.room in PIECE_TOKENS else JobFailed(too_small)

    def facts_in(self, read: ReadTurn, watch: Watch) -> tuple[list[FoundFact], list[Outcome]]:
        """Return the facts to keep and what was dropped of the answer. Raise JobFailed if the model gave none."""
        if self.unreachable:
            raise self.unreachable
        day = read.turn.current.said_at.astimezone(self.actor.zone).date()
        found: list[FoundFact | None] = []
        pieces = tokens.pieces(one_line(read.reading.own), self.room)
        for memories, known in (told for piece in pieces for told in self._answers(piece, self.room, day, read, watch)):
            distinct = {(memory.quote, memory.text): memory for memory in memories}.values()
            found += [answer.checked(memory, read, known, day) for memory in distinct]
        facts, dropped = answer.merged(read, [fact for fact in found if fact])
        return facts, [*dropped, *([Outcome("dropped", MODEL, "not_quoted")] * found.count(None))]

    def _answers(self, piece: str, room: int, day: date, read: ReadTurn, watch: Watch) -> list[Told]:
        """Ask about a piece, or about its halves if it is too long. `room` is for each sort of background."""
        try:
            return [self._ask(piece, room, day, read, watch)]
        except model_calls.TooLong as failure:
            halves = _halves(piece)
            if len(halves) == 1 and not (failure.truncated and room >= PIECE_TOKENS[0]):
                raise
            room //= 2 if failure.truncated else 1
        return [told for half in halves for told in self._answers(half, room, day, read, watch)]

    def _ask(self, piece: str, room: int, day: date, read: ReadTurn, watch: Watch) -> Told:
        now = timezone.now()
        closest = self._closest(piece)
        with locked_scope(self.job.scope) as pair:
            require_wanted(self.job, pair)
            watch.require_unchanged()
            records = by_ids(closest)
            facts = [records[record_id] for record_id in closest if record_id in records]
            facts = [fact for fact in usable(self.actor, facts, now, ANY_SUBJECT) if fact.kind in FACTS]
            shown = [] if pair.recall_paused else _fitting(facts, room)[:KNOWN_FACTS]
            earlier = [] if pair.recall_paused else _fitting(read.before[::-1], room)[::-1]
            known = {f"k{number}": fact for number, fact in enumerate(shown, 1)}
            payload = self._payload(piece, day, earlier, known)
            watch.add(shown)
            model_calls.account(pair, [*shown, *earlier, read.turn], self.model.provider, payload, now)
        return self._send(payload).memories, known

    def _closest(self, piece: str) -> list[Any]:
        """Return the ids of the memories that match the words, mixed with the preferences and the latest."""
        now, zone = timezone.now(), self.actor.zone
        matching, latest = (rank([self.job.scope], Ask(q, now, None, None, frozenset(), zone)) for q in (piece, ""))
        lists = (islice(hits, HITS_READ) for hits in (matching.relevant, matching.preferences, latest.relevant))
        return list(dict.fromkeys(hit.id for hit in chain(*zip_longest(*lists)) if hit))

    def _payload(self, piece: str, day: date, earlier: Sequence[Record], known: Mapping[str, Record]) -> dict[str, Any]:
        data = {
            "known": [{"id": name, "text": fact.given.text} for name, fact in known.items()],
            "earlier": [{"role": ROLES.get(turn.current.origin, "user"), "text": turn.given.text} for turn in earlier],
            "day": f"{day:%A %F}",
            "message": piece,
        }
        schema = Answer.model_json_schema()
        if self.model.provider == "compatible":
            # A small model repeats itself until it is cut off, unless the server's grammar ends the list.
            schema["properties"]["memories"]["maxItems"] = min(max(1, len(gist(piece)) - 1), MEMORIES_A_CALL)
        prompt = providers.Prompt(self.prompt.text, [json.dumps(data, ensure_ascii=False)], "memories", schema)
        return providers.build(self.model, prompt)

    def _send(self, payload: dict[str, Any]) -> Answer:
        try:
            raw = model_calls.send(self.job, self.model.provider, payload)
        except JobFailed as failure:
            self.unreachable = failure
            raise
        try:
            return Answer.model_validate_json(model_calls.text_of(raw, self.model.provider, payload))
        except ValidationError:
            raise JobFailed("The model's reply was not a complete list of memories in the form asked for.") from None


def _fitting(records: Sequence[Record], room: int) -> list[Record]:
    fitting = []
    for record in records:
        if (size := tokens.in_json(record.given.text)) <= room:
            fitting.append(record)
            room -= size
    return fitting


def _halves(piece: str) -> list[str]:
    """Cut a piece between the sentences nearest its middle. One long sentence is cut between words."""
    if starts := [start for start, _ in sentence_spans(piece)][1:]:
        cut = min(starts, key=lambda start: abs(2 * start - len(piece)))
        return [piece[:cut], piece[cut:]]
    return list(tokens.pieces(piece, max(SHORT_SENTENCE, tokens.in_json(piece) * 2 // 3)))
