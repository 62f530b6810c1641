"""mem0's `add`: memories as they are given, or a conversation to draw them from."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from accounts.actor import Actor
from accounts.errors import Conflict, Invalid, TooLarge
from accounts.inputs import parse
from accounts.locks import commit_together
from memoryapp.common import limits
from memoryapp.common.choices import Origin, Status
from memoryapp.conversations.capture import capture
from memoryapp.conversations.inputs import Message, NewMessages
from memoryapp.conversations.requests import discreetly_in_chat
from memoryapp.llm import providers
from memoryapp.mem0 import changing
from memoryapp.mem0.inputs import Addition, Update
from memoryapp.mem0.shapes import AGENT_TAG, APP_TAG, NO_RUN, Json, added, metadata_of
from memoryapp.models import Record
from memoryapp.records.commit import Saved
from memoryapp.records.inputs import NewRecord, RecordChange
from memoryapp.records.organise import organise_records
from memoryapp.records.remember import remember_all
from memoryapp.records.turns import Turn, without_attachments
from memoryapp.scopes.discretion import discreetly
from memoryapp.text.secrets import only_stated_one

# Why a message was skipped. When that befalls the user's newest one, the caller gets an error.
REFUSALS = {
    "capture_paused": "Saving new memories is paused, so nothing was stored.",
    "not_remembered": "This conversation is not to be remembered, so nothing was stored.",
    "scope_full": "This person's memory is full, so nothing was stored.",
    "previously_removed": "The user's last message was corrected or erased before, so it was not stored again. "
    "If they have said it anew, send it without the earlier turns, or with its timestamp.",
}


def add(actor: Actor, new: Addition, now: datetime) -> Json:
    spoken = [_spoken(message) for message in new.messages]
    for index, turns in enumerate(spoken):
        if any(turn.too_long and (turn.role == "user" or not new.infer) for turn in turns):
            field = f"messages.{index}"
            raise TooLarge(f"{field}: A memory holds at most {limits.TEXT_CHARS:,} characters.", field=field)
    return _infer(actor, new, spoken, now) if new.infer else _keep(actor, new, spoken, now)


def _spoken(message: Message) -> list[Turn]:
    """Return the turns in which someone says something, less their attachments. A picture alone is no memory."""
    turns = [replace(turn, text=without_attachments(turn.text)) for turn in message.turns]
    return [turn for turn in turns if turn.text and turn.role != "tool" and not turn.calls]


def _keep(actor: Actor, new: Addition, spoken: list[list[Turn]], now: datetime) -> Json:
    said = [turn for turns in spoken for turn in turns]
    if not any(turn.role != "tool" and not turn.calls for message in new.messages for turn in message.turns):
        raise Invalid("messages: None holds a user's or an assistant's words.", field="messages")
    contents = [
        {
            "text": turn.text,
            "origin": turn.origin,
            "source": {"at": message.at or new.timestamp, "speaker": turn.speaker},
        }
        for message, turns in zip(new.messages, spoken, strict=True)
        for turn in turns
    ]
    with discreetly(actor, None, new.run_id):
        vectors = changing.vectors_for(turn.text for turn in said)
    with commit_together():
        results = _store(actor, new, contents, vectors, now) if said else []
    return _answer(results, {index: "not_spoken" for index, turns in enumerate(spoken) if not turns})


def _infer(actor: Actor, new: Addition, spoken: list[list[Turn]], now: datetime) -> Json:
    # Extraction cannot pass labels on, so a labelled message is kept in its own words.
    extract = providers.default_model() is not None and not (new.metadata or new.expiration_date or _tags(new))
    own = {index: turn for index, turns in enumerate(spoken) for turn in turns if turn.role == "user"}
    with discreetly_in_chat(actor, None, new.run_id or NO_RUN, list(own.values())):
        vectors = changing.vectors_for(() if extract else (turn.redacted().text for turn in own.values()))
    messages = [message.model_copy(update={"at": message.at or new.timestamp}) for message in new.messages]
    with commit_together():
        turns = NewMessages(messages=messages, extract=extract)
        captured = capture(actor=actor, conversation=new.run_id or NO_RUN, new=turns, now=now)
        said = [
            turn
            for offer in captured.offers
            for turn in offer.records
            if turn.current.origin == Origin.PERSON and not offer.request and not only_stated_one(turn.current.text)
            if without_attachments(turn.current.text)
        ]
        results = _store(actor, new, [_copy_of(turn) for turn in said], vectors, now) if said and not extract else []
    skipped = {index: offer.skipped for index, offer in enumerate(captured.offers) if offer.skipped}
    # Raised after the commit: the turns must be recognised, and skipped, when they are sent again later.
    newest = max(own, default=len(messages) - 1)
    if (code := skipped.get(newest)) in REFUSALS and not captured.offers[newest].request:
        raise Conflict(REFUSALS[code], code=code)
    answer = _answer(results, skipped)
    if captured.job:
        answer |= {"status": "PENDING", "event_id": captured.job.id, "message": "Memories are being extracted."}
    return answer


def _copy_of(turn: Record) -> dict[str, Any]:
    """Copy a turn as a memory that rests on it, so that correcting or erasing the memory reaches the turn."""
    text = turn.current.text
    parent = {"id": turn.id, "version": turn.version}
    return {"text": without_attachments(text), "source": {"quote": text}, "depends_on": [parent]}


def _tags(new: Addition) -> list[str]:
    return [prefix + name for prefix, name in ((AGENT_TAG, new.agent_id), (APP_TAG, new.app_id)) if name]


def _store(
    actor: Actor, new: Addition, contents: list[dict[str, Any]], vectors: Mapping[str, bytes | None], now: datetime
) -> list[Json]:
    tags = _tags(new)
    labels = {"conversation": new.run_id, "metadata": new.metadata, "expires_at": new.expiration_date, "tags": tags}
    records = [parse(NewRecord, labels | content) for content in contents]
    stored = remember_all(actor=actor, records=records, now=now, vectors=vectors)
    events = [_event(saved) for saved in stored]
    # A repeat makes no second record, so the first one takes its labels.
    duplicates = {saved.record.id: saved.record for saved, event in zip(stored, events, strict=True) if event == "NONE"}
    if untagged := [record.id for record in duplicates.values() if not set(tags) <= set(record.tags)]:
        organise_records(actor=actor, ids=untagged, change=RecordChange(tags=tags), now=now)
    changed = set(untagged)
    for record in duplicates.values():
        if (merged := metadata_of(record.current) | new.metadata) != metadata_of(record.current):
            changing.correct(actor, changing.draft_of(actor, record.id, parse(Update, {"metadata": merged}), now), now)
            changed.add(record.id)
    return [
        added(saved.record, "UPDATE" if saved.record.id in changed else event)
        for saved, event in zip(stored, events, strict=True)
    ]


def _event(stored: Saved) -> str:
    return "PROPOSED" if stored.record.status == Status.PROPOSED else "ADD" if stored.created else "NONE"


def _answer(results: list[Json], skipped: Mapping[int, str]) -> Json:
    events = [result["event"] for result in results]
    counts = f"Added: {events.count('ADD')}. Waiting for review: {events.count('PROPOSED')}. Skipped: {len(skipped)}."
    return {
        "status": "SUCCEEDED",
        "event_id": None,
        "message": counts,
        "results": results,
        "skipped": [{"index": index, "reason": reason} for index, reason in skipped.items()],
    }
