"""Reads text that is not JSON: a pasted list, a Markdown file or CSV."""

from collections.abc import Iterator
from typing import BinaryIO

from memoryapp.common import limits
from memoryapp.common.choices import Kind
from memoryapp.imports.readers import dates, list_exported, list_wording, table
from memoryapp.imports.readers.base import TOO_LONG, Candidate, Reading, Remarks, Unreadable, hold, skip
from memoryapp.imports.readers.list_blocks import Block, Cutter, survey
from memoryapp.imports.readers.list_lines import read_lines
from memoryapp.imports.readers.table_header import find_header

PREFERENCE_SECTIONS = frozenset({"instructions", "preferences"})


def read_text(file: BinaryIO, reading: Reading) -> Iterator[Candidate]:
    header = find_header(read_lines(file))
    reading.format = "csv" if header else "list"
    remarks, found = Remarks(reading), False
    for candidate in table.read_rows(file, header, remarks) if header else _read_list(file, remarks):
        found = True
        yield remarks.checked(candidate)
    remarks.finish()
    if not found and header:
        reading.warnings.append("This table has no rows under its header.")
    elif not found:
        if not any(line.strip() for _, line in read_lines(file)):
            raise Unreadable("This file is empty.")
        reading.warnings.append("No entries were found: the text holds only headings, comments or remarks.")


def _read_list(file: BinaryIO, remarks: Remarks) -> Iterator[Candidate]:
    layout = survey(read_lines(file))
    for block in Cutter(layout, remarks).cut(read_lines(file, remarks.reading.progress)):
        text, location = "\n".join(block.lines).strip(), f"line {block.number}"
        if block.size > limits.TEXT_CHARS + 1:
            yield skip(text, location, TOO_LONG)
        elif list_exported.is_exported(text, block.section):
            yield list_exported.restore(text, location, block.section, remarks.reading.zone)
        elif text:
            yield _described(Candidate(text, location=location, speaker=layout.source), block, remarks)
        elif block.date is not None:
            yield skip("", location, "It has a date but no text.")


def _described(candidate: Candidate, block: Block, remarks: Remarks) -> Candidate:
    date = block.date
    if block.section:
        candidate.metadata["section"] = " > ".join(block.section)
        if block.section[-1].lower() in PREFERENCE_SECTIONS:
            candidate.kind = Kind.PREFERENCE.value
    if block.evidence:
        # The assistant's own quotation, which nobody has checked against the conversation.
        candidate.metadata["unverified_evidence"] = "\n".join(block.evidence)
        found = (list_wording.EVIDENCE_DATE.search(line) for line in block.evidence)
        date = date or next((match[1] for match in found if match), None)
    remarks.warn(dates.set_date(candidate, date, remarks.reading.zone), candidate.location)
    hold(candidate, list_wording.reason_to_hold(candidate.text))
    return candidate
