"""Taking removed sentences out of a transcript that a client sends to a model again. Messages keep their shapes."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from accounts.actor import Actor
from memoryapp.conversations import dedupe, sealed, summaries
from memoryapp.conversations.parse import turns_in
from memoryapp.conversations.parts import NotUnderstood
from memoryapp.conversations.removed import Passage, Removed, has_removals
from memoryapp.llm.replies import kind, listed
from memoryapp.models import Scope, SeenMessage
from memoryapp.recall.provider_messages import WITHHELD
from memoryapp.records.prompt import without_blocks
from memoryapp.records.turns import Json, Turn
from memoryapp.scopes.queries import ScopePair, find_scopes
from memoryapp.text import spans
from memoryapp.text.secrets import redact
from memoryapp.text.terms import terms

# Outside a tool's own arguments and results, these fields hold no words, and a changed one would break the message.
NOT_WORDS = frozenset(
    {"id", "type", "role", "name", "url", "image_url", "signature", "status", "state", "format", "encrypted_content"}
    | {"toolName", "tool_name", "mediaType", "media_type", "mime_type", "file_data", "block_type", "cache_control"}
)
TOOLS_OWN = frozenset({"arguments", "args", "input", "output", "response", "result", "json"})
DROPPED_SUMMARY = "[A summary of the earlier conversation is withheld: something has since been corrected or removed.]"


@dataclass(frozen=True)
class Mended:
    messages: list[Json]
    changed: list[int]


def mend(*, actor: Actor, purpose: str | None, conversation: str | None, messages: Sequence[Json]) -> Mended:
    """Mend all but the newest message of the person's, which counts as said anew."""
    pair = find_scopes(actor.tenant_id, actor.require_person(), actor.purpose(purpose))
    return mend_in(pair, conversation, messages, spare=_open_turn(messages))


def mend_in(pair: ScopePair, conversation: str | None, messages: Sequence[Json], *, spare: int | None) -> Mended:
    mended = [_without_outdated_summaries(pair, message) for message in messages]
    if pair.own and has_removals(pair.own):
        mended = _without_removed(pair.own, conversation, mended, spare)
    # A provider needs the reasoning of a turn whose tools are still at work.
    closed = mended[: _open_turn(messages)]
    if (plain := sealed.without_reasoning(closed)) != closed and summaries.has_changed(pair, since=None):
        mended[: len(closed)] = plain
    return Mended(mended, [index for index, message in enumerate(messages) if mended[index] != message])


def _open_turn(messages: Sequence[Json]) -> int | None:
    """Return the index of the person's message that awaits its reply, if one does."""
    newest = newest_said(messages)
    answered = newest is not None and any(_is_a_reply(turns_of(message)) for message in messages[newest + 1 :])
    return None if answered else newest


def _without_removed(scope: Scope, conversation: str | None, messages: list[Json], spare: int | None) -> list[Json]:
    turns = [turns_of(message) for message in messages]
    known = _as_known(scope, conversation, turns)
    # A message's words as Wellkept reads them, its parts joined, are what a wholly withheld turn is known by.
    wholes = [[replace(like, text=turn.text) for turn in theirs] for like, theirs in zip(known, turns, strict=True)]
    passages = {passage for theirs in wholes for passage in theirs}

    def note(like: Passage) -> Callable[[str], str]:
        return lambda text: passages.add(replace(like, text=text)) or text  # type: ignore[func-returns-value]

    for message, like in zip(messages, known, strict=True):
        _rewritten(message, note(like))
    removed = Removed(scope, passages)
    mended: list[Json] = []
    lost: set[str] = set()
    for index, (message, theirs) in enumerate(zip(messages, turns, strict=True)):
        said = [whole for whole, turn in zip(wholes[index], theirs, strict=True) if turn.role == "user"]
        uses_tools = any(turn.calls or turn.role == "tool" for turn in theirs)
        echoes = lost if uses_tools else set()
        mended.append(message if index == spare else _mended(message, known[index], wholes[index], removed, echoes))
        if said:
            lost = set() if index == spare else _lost_terms(said[-1], removed)
    return mended


def _without_outdated_summaries(pair: ScopePair, message: Json) -> Json:
    """A provider's summary is signed or encrypted, and may retell anything. So it stays or goes whole."""
    if kind(message) == "compaction":
        return message if summaries.is_current(pair, message) else {"role": "assistant", "content": DROPPED_SUMMARY}
    if not isinstance(content := message.get("content"), list):
        return message
    note = {"type": "text", "text": DROPPED_SUMMARY}
    kept = [note if kind(part) == "compaction" and not summaries.is_current(pair, part) else part for part in content]
    return message if kept == content else without_thinking(message | {"content": kept})


def turns_of(message: Json) -> list[Turn]:
    """Read a message. One in a shape that is not understood has no turns, and its texts are mended all the same."""
    with suppress(NotUnderstood):
        return turns_in(message)
    return []


def newest_said(messages: Sequence[Json]) -> int | None:
    """Return the index of the person's last message. One that only holds tools' results is not theirs."""
    backwards = reversed(range(len(messages)))
    return next((index for index in backwards if any(turn.role == "user" for turn in turns_of(messages[index]))), None)


def _is_a_reply(turns: Sequence[Turn]) -> bool:
    return bool(turns) and turns[-1].role == "assistant" and not turns[-1].calls


def _as_known(scope: Scope, conversation: str | None, turns: Sequence[Sequence[Turn]]) -> list[Passage]:
    """Return, for each message, what is known of it from when it was captured."""
    if conversation is None:
        return [Passage("")] * len(turns)
    digests = [dedupe.content_digest(scope, conversation, [turn.redacted() for turn in theirs]) for theirs in turns]
    rows = SeenMessage.objects.filter(content__in=set(digests)).order_by("ordinal")
    fields = ("content", "at", "record__status", "record__version", "record__blanked", "record__head__value")
    known = {
        content: Passage("", stored=(status, version, blanked, value) == ("active", 1, False, None), at=at)
        for content, at, status, version, blanked, value in rows.values_list(*fields)
    }
    return [known.get(digest, Passage("")) for digest in digests]


def _lost_terms(said: Passage, removed: Removed) -> set[str]:
    taken = removed.spans_in(said)
    return set(terms(said.text)) - set(terms(spans.without(said.text, taken))) if taken else set()


def _mended(message: Json, like: Passage, wholes: Sequence[Passage], removed: Removed, echoes: set[str]) -> Json:
    """`echoes` are the terms that the person's turn lost. A tool was told them bare, as in {"city": "Bath"}."""
    emptied = [whole.text for whole in wholes if removed.spans_in(whole) == [(0, len(whole.text))]]

    def cut(text: str) -> str:
        echoed = bool(echoes) and bool(its := set(terms(text))) and its <= echoes
        if echoed or any(redact(text).strip() in whole for whole in emptied):
            return WITHHELD
        taken = removed.spans_in(replace(like, text=text))
        return spans.without(text, taken) or WITHHELD if taken else text

    mended: Json = _rewritten(message, cut)
    if mended == message:
        return message
    unsigned = without_thinking(mended)
    only_signed = any(kind(part) in sealed.SIGNED for part in listed(unsigned.get("content")))
    return unsigned | {"content": [{"type": "text", "text": WITHHELD}]} if only_signed else unsigned


def without_thinking(message: Json) -> Json:
    if not isinstance(content := message.get("content"), list):
        return message
    kept = [part for part in content if not (isinstance(part, dict) and part.get("type") in sealed.SIGNED)]
    return message | {"content": kept or content}


def _rewritten(value: Any, rewrite: Callable[[str], str], *, tools_own: bool = False) -> Any:
    """Return a copy with each text rewritten. A text that is itself JSON stays JSON."""
    if isinstance(value, list):
        return [_rewritten(item, rewrite, tools_own=tools_own) for item in value]
    if kind(value) == "compaction" and not tools_own:
        return value
    if isinstance(value, dict):
        return {
            name: part
            if not tools_own and _is_no_words(name, part)
            else _rewritten(part, rewrite, tools_own=tools_own or name in TOOLS_OWN)
            for name, part in value.items()
        }
    if not isinstance(value, str) or not value.strip():
        return value
    if value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            mended = _rewritten(inner := json.loads(value), rewrite, tools_own=True)
            return value if mended == inner else json.dumps(mended, ensure_ascii=False)
    # A block that an application kept from an earlier recall may hold anything that was true then.
    return rewrite(without_blocks(value).strip() or WITHHELD) if without_blocks(value) != value else rewrite(value)


def _is_no_words(name: str, part: object) -> bool:
    return name in NOT_WORDS or name.endswith(("_id", "Id")) or (name in ("data", "bytes") and isinstance(part, str))
