"""mem0's `add`: memories as they are given, or a conversation to draw them from."""

from datetime import datetime
from typing import Any

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid
from accounts.inputs import parse
from accounts.locks import commit_together
from memoryapp.api.mem0.inputs import Addition, said_at
from memoryapp.api.mem0.shapes import AGENT_TAG, APP_TAG, NO_RUN, Json
from memoryapp.llm import providers
from memoryapp.models import Record
from memoryapp.operations.capture import capture
from memoryapp.operations.organising import organise_records
from memoryapp.operations.remember import Remembered, remember, remember_all
from memoryapp.rules.conversations import NewMessages
from memoryapp.rules.inputs import NewRecord, RecordChange
from memoryapp.rules.messages import turns_in
from memoryapp.rules.vocabulary import Origin, Status

# More than this are found by keyword at once, and embedded by a job.
EMBEDDED_AT_ONCE = 8
REFUSALS = {
    "capture_paused": "Saving new memories is paused, so nothing was stored.",
    "not_remembered": "This conversation is not to be remembered, so nothing was stored.",
}


def add(actor: Actor, new: Addition, now: datetime) -> Json:
    if not new.infer:
        with commit_together():
            return _answer(_store(actor, new, _as_given(new), now))
    with commit_together():
        # Extraction cannot pass labels on, so a labelled message is kept in its own words.
        labelled = new.metadata or new.expiration_date or _tags(new)
        extract = providers.default_model() is not None and not labelled
        at = said_at(new.timestamp)
        messages = [each.model_copy(update={"at": each.at or at}) for each in new.messages]
        turns = NewMessages(messages=messages, extract=extract)
        captured = capture(actor=actor, conversation=new.run_id or NO_RUN, new=turns, now=now)
        said = [turn for offer in captured.offers for turn in offer.records if turn.current.origin == Origin.PERSON]
        answer = _answer([] if extract else _store(actor, new, [_copy_of(turn) for turn in said], now))
    skipped = [{"index": index, "reason": each.skipped} for index, each in enumerate(captured.offers) if each.skipped]
    # Raised after the commit: the turns must be recognised, and skipped, when they are sent again later.
    if code := next((each.skipped for each in captured.offers if each.skipped in REFUSALS), None):
        raise Conflict(REFUSALS[code], code=code)
    if captured.job:
        answer |= {"status": "PENDING", "event_id": captured.job.id, "message": "Memories are being extracted."}
    return answer | {"skipped": skipped}


def _as_given(new: Addition) -> list[dict[str, Any]]:
    turns = [turn for each in new.messages if each.role in ("user", "assistant") for turn in turns_in(each)]
    spoken = [turn for turn in turns if turn.role != "tool" and not turn.calls]
    if not spoken:
        raise Invalid("messages: None holds a user's or an assistant's words.", field="messages")
    return [{"text": turn.text, "origin": turn.origin, "source": {"at": said_at(new.timestamp)}} for turn in spoken]


def _copy_of(turn: Record) -> dict[str, Any]:
    """It rests on the turn, so that correcting or erasing it reaches the turn too."""
    text = turn.current.text
    return {"text": text, "source": {"quote": text}, "depends_on": [{"id": turn.id, "version": turn.version}]}


def _tags(new: Addition) -> list[str]:
    return [prefix + name for prefix, name in ((AGENT_TAG, new.agent_id), (APP_TAG, new.app_id)) if name]


def _store(actor: Actor, new: Addition, contents: list[dict[str, Any]], now: datetime) -> list[Remembered]:
    tags = _tags(new)
    labels = {"conversation": new.run_id, "metadata": new.metadata, "expires_at": new.expiration_date, "tags": tags}
    records = [parse(NewRecord, labels | content) for content in contents]
    if len(records) > EMBEDDED_AT_ONCE:
        stored = remember_all(actor=actor, records=records, now=now)
    else:
        stored = [remember(actor=actor, new=each, now=now) for each in records]
    if tags and (twins := [each.record.id for each in stored if not each.created]):
        organise_records(actor=actor, ids=twins, change=RecordChange(tags=tags), now=now)
    return stored


def _answer(stored: list[Remembered]) -> Json:
    results = [
        {
            "id": each.record.id,
            "memory": each.record.current.text,
            "data": {"memory": each.record.current.text},
            "event": "PROPOSED" if each.record.status == Status.PROPOSED else "ADD" if each.created else "NONE",
        }
        for each in stored
    ]
    events = [each["event"] for each in results]
    message = f"Added: {events.count('ADD')}. Waiting for review: {events.count('PROPOSED')}."
    return {"status": "SUCCEEDED", "event_id": None, "message": message, "results": results}
