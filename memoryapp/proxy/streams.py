"""Putting a streamed reply together from its events, as they pass on their way to the client."""

import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from memoryapp.llm.interface import given
from memoryapp.llm.replies import at
from memoryapp.records.turns import Json

_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yield each server-sent event, as it was written, as soon as it is whole."""
    waiting = bytearray()
    async for chunk in chunks:
        start, searched = 0, max(0, len(waiting) - 3)
        waiting += chunk
        for end in [found.end() for found in _END_OF_EVENT.finditer(waiting, searched)]:
            yield bytes(waiting[start:end])
            start = end
        del waiting[:start]
    if waiting.strip():
        yield bytes(waiting) + b"\n\n"


class Stream:
    """`finished` says that the model has stopped, and `closed` that the stream's last event has come."""

    def __init__(self) -> None:
        self.finished = self.closed = False
        # The provider's token counts, in its own shape. A later event's replace an earlier one's.
        self.usage: Json = {}

    def take(self, event: bytes) -> None:
        data = b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        if data == b"[DONE]":
            self.finished = self.closed = True
            return
        # An event of a shape that no provider documents still reaches the client.
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            fields = json.loads(data)
            if fields.get("error"):
                self.closed = True
            else:
                counts = fields.get("usage") or at(fields, "message", "usage")
                self.usage |= given(**counts) if isinstance(counts, dict) else {}
                self._add(fields)

    def _add(self, fields: Json) -> None:
        raise NotImplementedError

    def reply(self) -> Json:
        """Return what has come so far. A tool call counts only in a reply that was finished."""
        raise NotImplementedError


def _joined(pieces: list[Any]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))


class OpenAIStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._text: list[Any] = []
        self._calls: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def _add(self, fields: Json) -> None:
        for choice in (choice for choice in fields["choices"] if not choice.get("index")):
            self.finished |= bool(choice.get("finish_reason"))
            self._text += [at(choice, "delta", "content"), at(choice, "delta", "refusal")]
            for piece in at(choice, "delta", "tool_calls") or ():
                call = self._calls[piece.get("index", piece.get("id"))]
                call["id"] = [_joined(call["id"]) or piece.get("id")]
                call["name"] = [_joined(call["name"]) or at(piece, "function", "name")]
                call["arguments"].append(at(piece, "function", "arguments"))

    def reply(self) -> Json:
        calls = [
            {
                "id": _joined(call["id"]),
                "type": "function",
                "function": {name: _joined(call[name]) for name in ("name", "arguments")},
            }
            for call in (self._calls.values() if self.finished else ())
        ]
        return {"role": "assistant", "content": _joined(self._text), "tool_calls": calls}


class AnthropicStream(Stream):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[int, list[Any]] = defaultdict(list)

    def _add(self, fields: Json) -> None:
        match fields["type"]:
            case "content_block_start":
                self._blocks[fields["index"]] = {**fields["content_block"]}
            case "content_block_delta":
                pieces = [fields["delta"].get(name) for name in ("text", "partial_json", "content")]
                self._pieces[fields["index"]] += pieces
            case "message_delta":
                self.finished |= bool(at(fields, "delta", "stop_reason"))
            case "message_stop":
                self.finished = self.closed = True

    def reply(self) -> Json:
        content = []
        for index, block in self._blocks.items():
            streamed = _joined(self._pieces[index])
            if block.get("type") == "text":
                content.append(block | {"text": _joined([block.get("text"), streamed])})
            elif block.get("type") == "compaction":
                content.append(block | {"content": _joined([block.get("content"), streamed])})
            elif block.get("type") == "tool_use" and self.finished:
                with suppress(ValueError):
                    content.append(block | ({"input": json.loads(streamed)} if streamed else {}))
        return {"role": "assistant", "content": content}
