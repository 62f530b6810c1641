"""Reads Wellkept's own JSON export."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, BinaryIO
from uuid import UUID

from accounts.errors import Problem
from accounts.inputs import parse
from memoryapp.exports.format_v1 import FORMAT, ExportedParent, ExportedRecord, KeptCurrent, Version, WaitingCorrection
from memoryapp.imports.readers import json_stream
from memoryapp.imports.readers.base import SKIPPED, Candidate, Reading, Unreadable

NO_TEXT = "(an entry with no readable text)"
FIELDS = {name for shape in (ExportedRecord, Version, ExportedParent, KeptCurrent) for name in shape.model_fields}


def read(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    """Yield every record. Turns come even if conversations were not asked for, as other memories rest on them."""
    _check_format(file)
    purposes = {name for name in json_stream.items(file, "records.item.purpose") if isinstance(name, str)}
    moved = len(purposes) == 1 and reading.purpose is not None
    links, waiting, number = _Links(), _waiting_corrections(file, reading), 0
    for number, raw in enumerate(json_stream.items(file, "records.item", reading.progress), 1):
        location = f"record {number}"
        try:
            record = parse(ExportedRecord, raw)
            record = record.model_copy(update={"waiting": waiting.get(record.id, [])})
            record.check()
        except Problem as problem:
            yield Candidate(_text_of(raw), SKIPPED, _reason(problem), location)
            continue
        if record.id in links.ids:
            yield Candidate(record.head.text, SKIPPED, "It has the same id as an earlier entry.", location)
            continue
        links.add(record)
        yield _candidate(record, location, None if moved else record.purpose)
    links.refuse_cycles()
    if not number:
        reading.warnings.append("This export holds no memories.")
    if len(purposes) > 1:
        reading.warnings.append(f"The file holds {len(purposes)} purposes. Each memory keeps its own.")
    if moved and reading.purpose not in purposes:
        reading.warnings.append("The file was exported from another purpose. All of it goes into the one chosen.")
    if orphans := links.orphans():
        reading.warnings.append(
            f"Memories that rest on something shared, or not in the file: {orphans:,}. They will not be recalled."
        )


def _check_format(file: BinaryIO) -> None:
    version = next(json_stream.items(file, "wellkept"), None)
    if type(version) is not int or version < 1:
        raise Unreadable('This is not a Wellkept export: "wellkept" must give its format as a whole number.')
    if version > FORMAT:
        raise Unreadable(
            f"This export is in format {str(version)[:20]}, and this Wellkept reads format {FORMAT}. Upgrade it first."
        )


def _waiting_corrections(file: BinaryIO, reading: Reading) -> dict[UUID, list[Version]]:
    waiting = defaultdict(list)
    for number, raw in enumerate(json_stream.items(file, "corrections.item"), 1):
        try:
            correction = parse(WaitingCorrection, raw)
            waiting[correction.record].append(correction.version)
        except Problem:
            reading.warn("A correction that waited for review is damaged, and is left out", f"correction {number}")
    reading.add_noted_faults()
    return waiting


def _candidate(record: ExportedRecord, location: str, purpose: str | None) -> Candidate:
    head = record.head
    return Candidate(
        head.text,
        location=location,
        kind=record.kind.value,
        speaker=head.source.speaker,
        said_at=head.source.at,
        said_precision=head.precision,
        expires_at=head.expires_at,
        applies_to=head.applies_to,
        key=head.key,
        tags=record.tags,
        conversation=record.conversation,
        purpose=purpose,
        exported=record.model_dump(mode="json", exclude_defaults=True),
    )


def _text_of(raw: Any) -> str:
    match raw:
        case {"versions": [*_, {"text": str(text)}]} if text.strip():
            return text
    return NO_TEXT


def _reason(problem: Problem) -> str:
    if problem.field is None:
        return problem.detail
    # Any other name is the file's own, and could be someone's words.
    named = [part for part in problem.field.split(".") if part in FIELDS]
    cause = problem.detail.removeprefix(f"{problem.field}: ")
    if named and named[-1] == "id":
        cause = "This must be a UUID."
    return f"It is damaged{f' at {named[-1]}' if named else ''}. {cause}"


class _Links:
    """The dependencies among the export's records and versions, by id."""

    def __init__(self) -> None:
        self.ids: set[UUID] = set()
        self.parents: dict[UUID, list[UUID]] = {}
        # An older version may rest on what now rests on its record, so versions have a graph of their own.
        self.version_parents: dict[Hashable, list[Hashable]] = defaultdict(list)

    def add(self, record: ExportedRecord) -> None:
        self.ids.add(record.id)
        if parents := [parent.id for parent in record.head.depends_on]:
            self.parents[record.id] = parents
        if record.kept_current:
            self.version_parents["kept", record.id] = [("kept", source) for source in record.kept_current.sources]
        for earlier, later in pairwise(record.versions):
            self.version_parents[record.id, later.version].append((record.id, earlier.version))
        for version in record.versions:
            for parent in version.depends_on:
                self.version_parents[record.id, version.version].append((parent.id, parent.version))

    def refuse_cycles(self) -> None:
        try:
            TopologicalSorter(self.parents).prepare()
            TopologicalSorter(self.version_parents).prepare()
        except CycleError:
            raise Unreadable("The export is damaged: some of its memories rest on each other in a cycle.") from None

    def orphans(self) -> int:
        return sum(not self.ids.issuperset(parents) for parents in self.parents.values())
