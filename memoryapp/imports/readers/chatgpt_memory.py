"""Works out what ChatGPT still remembered, from writes and snapshots that come in any order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from memoryapp.common.said import Precision
from memoryapp.imports.readers.base import HELD, OFFERED, Candidate, Unreadable
from memoryapp.imports.readers.chats import LONG_AGO, as_time

ASSISTANT = "ChatGPT"
MEMORIES = 50_000
MEMORY_CHARS = 10_000_000
FORGETTINGS = 2_000
LOCATIONS_KEPT = 10

FORGOTTEN = "You later asked ChatGPT to forget this."
ABSENT = "This is missing from a later list of ChatGPT's memories, so it was probably deleted."
ABANDONED = "This comes from an abandoned branch of a conversation: a message was edited or answered again."
UNACKNOWLEDGED = "ChatGPT tried to save this, but the export does not show that it was saved."
REPLACED = "You later changed these custom instructions."

DATED_ENTRY = re.compile(r"^\d+\. +\[(\d{4}-\d\d-\d\d)\]\.? *", re.MULTILINE)
UNDATED_ENTRY = re.compile(r"(?:\A|\n\n)\d+\. +()")
FORGET = re.compile(
    r"(please |(the )?user (has )?(asked|wants|requested) (me )?to )?(forget|(delete|remove) (the )?memory)\b",
    re.IGNORECASE,
)
FILLER = re.compile(r"a|about|an|and|are|for|has|have|in|is|of|on|s|that|the|their|they|to|user|was")


@dataclass(frozen=True)
class Sighting:
    location: str
    at: datetime
    conversation: str


@dataclass
class Memory:
    text: str
    # For custom instructions, the kind of record that they become.
    instruction: str | None = None
    locations: list[str] = field(default_factory=list)
    last_seen: datetime = LONG_AGO
    last_saved: datetime = LONG_AGO
    written: datetime | None = None
    # The date that a snapshot gives it.
    day: str = ""
    confirmed: bool = False
    doubt: str | None = None
    # The conversation in which it was last saved. Forgetting that conversation takes it too.
    conversation: str | None = None


class SavedMemories:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.memories: dict[tuple[str | None, str], Memory] = {}
        self.forgettings: list[tuple[set[str], datetime]] = []
        # When the newest snapshot (under None) and the newest instructions of each kind were seen.
        self.newest: dict[str | None, datetime] = defaultdict(lambda: LONG_AGO)
        self.chars = 0

    def write(self, text: str, sighting: Sighting, *, current: bool, acknowledged: bool) -> None:
        if forget := FORGET.match(text):
            self.forgettings.append((_words(text[forget.end() :][:500]), sighting.at))
            self._check_limits()
            return
        memory = self._see(text, sighting)
        if sighting.at > LONG_AGO:
            memory.written = min(memory.written or sighting.at, sighting.at)
        if not memory.conversation or (current and acknowledged and sighting.at >= memory.last_saved):
            memory.conversation = sighting.conversation
        if current and acknowledged:
            memory.confirmed = True
            memory.last_saved = max(memory.last_saved, sighting.at)
        else:
            memory.doubt = UNACKNOWLEDGED if current else ABANDONED

    def snapshot(self, listing: str, sighting: Sighting) -> None:
        """Note one of ChatGPT's lists of its memories. An empty list proves nothing: newer exports leave all empty."""
        pattern = DATED_ENTRY if DATED_ENTRY.search(listing) else UNDATED_ENTRY
        pieces = pattern.split(listing)[1:] or ["", listing]
        for day, text in zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True):
            if text and not FORGET.match(text):
                memory = self._see(text, sighting)
                memory.confirmed, memory.day = True, memory.day or day
                self.newest[None] = max(self.newest[None], sighting.at)

    def instruction(self, kind: str, text: str, sighting: Sighting) -> None:
        self._see(text, sighting, kind).confirmed = True
        self.newest[kind] = max(self.newest[kind], sighting.at)

    def candidates(self) -> Iterator[Candidate]:
        memories = list(self.memories.values())
        forgotten = self._forgotten(memories)
        for index, memory in enumerate(memories):
            reason = FORGOTTEN if index in forgotten else self._doubt(memory)
            listed = as_time(memory.day, self.zone)
            metadata: dict[str, object] = {"seen_in": memory.locations} if len(memory.locations) > 1 else {}
            if memory.day and not listed:
                metadata["raw_date"] = memory.day
            yield Candidate(
                memory.text,
                HELD if reason else OFFERED,
                reason,
                memory.locations[0],
                kind=memory.instruction or "report",
                speaker=None if memory.instruction else ASSISTANT,
                said_at=memory.written or listed,
                said_precision=Precision.TIME if memory.written else Precision.DAY,
                metadata=metadata,
                conversation=memory.conversation,
            )

    def _doubt(self, memory: Memory) -> str | None:
        if not memory.confirmed:
            return memory.doubt
        if memory.last_seen < self.newest[memory.instruction]:
            return REPLACED if memory.instruction else ABSENT
        return None

    def _forgotten(self, memories: list[Memory]) -> set[int]:
        """Return the indexes of the memories that hold most of the words of a later request to forget."""
        asked = {word for words, _ in self.forgettings for word in words}
        holders = defaultdict(list)
        for index, memory in enumerate(memories):
            if not memory.instruction:
                for word in _words(memory.text) & asked:
                    holders[word].append(index)
        saved = [max(memory.last_saved, as_time(memory.day, self.zone) or LONG_AGO) for memory in memories]
        return {
            index
            for words, at in self.forgettings
            for index, shared in Counter(index for word in words for index in holders[word]).items()
            if shared > len(words) / 2 and (saved[index] <= at or at == LONG_AGO)
        }

    def _see(self, text: str, sighting: Sighting, instruction: str | None = None) -> Memory:
        key = (instruction, " ".join(text.casefold().split()).rstrip("."))
        if key not in self.memories:
            self.memories[key] = Memory(text, instruction)
            self.chars += len(text)
            self._check_limits()
        memory = self.memories[key]
        memory.last_seen = max(memory.last_seen, sighting.at)
        if len(memory.locations) < LOCATIONS_KEPT and sighting.location not in memory.locations:
            memory.locations.append(sighting.location)
        return memory

    def _check_limits(self) -> None:
        if len(self.memories) > MEMORIES or self.chars > MEMORY_CHARS or len(self.forgettings) > FORGETTINGS:
            raise Unreadable(
                f"The export holds too many saved memories: the limit is {MEMORIES:,} of them, "
                f"{MEMORY_CHARS:,} characters in all, and {FORGETTINGS:,} requests to forget."
            )


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text.casefold()) if not FILLER.fullmatch(word)}
