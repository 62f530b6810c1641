"""Cuts a pasted or Markdown list into blocks: one for each entry, with its nested lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoryapp.common import limits
from memoryapp.imports.readers import list_wording
from memoryapp.imports.readers.base import Remarks
from memoryapp.imports.readers.list_lines import Line

PROSE_FENCES = frozenset({"", "text", "txt", "plain", "plaintext", "markdown", "md"})
WRAPPED_AT = 60


@dataclass
class Layout:
    """What a first look at the whole file tells."""

    front_matter_ends: int = 0
    # The list stands in a code fence, as assistants give it, and is not itself code.
    fenced: bool = False
    source: str | None = None


@dataclass
class Block:
    number: int
    # One of prose, bullet, numbered, code and table.
    shape: str
    indent: int
    section: list[str]
    date: str | None = None
    lines: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, line: str, *, evidence: bool = False) -> None:
        # Past the limit the entry will be skipped, so there is no need to hold the rest.
        if self.size <= limits.TEXT_CHARS + 1:
            (self.evidence if evidence else self.lines).append(line)
        self.size += len(line) + 1


def _closes(fence: str, text: str) -> bool:
    return text.startswith(fence) and not text.strip(fence[0])


def _is_courtesy(text: str) -> bool:
    text = text.replace("\xa0", " ")
    return bool(list_wording.GREETING.fullmatch(text) or list_wording.CLOSING.match(text))


def survey(lines: Iterable[Line]) -> Layout:
    layout, fence, prose = Layout(), "", False
    front_matter = fences = dated_inside = marked_inside = marked_outside = document = False
    for number, line in lines:
        text = line.strip()
        if number == 1 and text == "---":
            front_matter = True
        elif front_matter and text == "---":
            front_matter, layout.front_matter_ends = False, number
        elif front_matter and (number > 2 or re.match(r"[\w-]+:", text)):
            continue
        elif footer := list_wording.FOOTER.fullmatch(text):
            layout.source = footer[1]
        elif fence:
            fence = "" if _closes(fence, text) else fence
            dated_inside |= prose and list_wording.is_dated(text)
            marked_inside |= prose and bool(list_wording.MARKER.match(text))
        elif opening := list_wording.FENCE.fullmatch(text):
            fence, prose = opening[1], opening[2].strip().lower() in PROSE_FENCES
            fences |= prose
        elif text:
            front_matter = False
            marked_outside |= list_wording.is_marked(text)
            document |= not _is_courtesy(text)
    layout.fenced = dated_inside or (marked_inside and not marked_outside) or (fences and not document)
    return layout


class Cutter:
    """Takes a line at a time, and gives each block once the next has begun."""

    def __init__(self, layout: Layout, remarks: Remarks) -> None:
        self.layout, self.remarks = layout, remarks
        self.block: Block | None = None
        self.done: list[Block] = []
        self.headings: dict[int, str] = {}
        # The marks that opened the code block, or the fence around the list, that we are in.
        self.code = self.wrapper = ""
        self.comment_from: int | None = None
        # A line such as "Allergic to:", without which the bullets below it would lose their meaning.
        self.lead = ""
        self.after_blank = False
        self.last_number = 0

    def cut(self, lines: Iterable[Line]) -> Iterator[Block]:
        for number, line in lines:
            if number > self.layout.front_matter_ends:
                self._take(number, line)
                self.after_blank = not line.strip()
                yield from self.done
                self.done.clear()
        if self.comment_from:
            self.remarks.warn("A comment is never closed, so all after it was left out", f"line {self.comment_from}")
        self._close()
        yield from self.done

    def _take(self, number: int, line: str) -> None:
        if self.code and self.block:
            self.block.add(line.rstrip())
            if _closes(self.code, line.strip()):
                self.code = ""
                if self.block.shape == "code":
                    self._close()
            return
        line = self._uncommented(number, line).rstrip()
        text = line.lstrip()
        indent = len(line[: len(line) - len(text)].expandtabs(4))
        if text.startswith("> "):
            text = text[2:].lstrip()
        if text and text != ">" and not self._structure(number, indent, text):
            self._content(number, indent, text)

    def _uncommented(self, number: int, line: str) -> str:
        """The line without comments. Only one that opens a line may run on to the next."""
        if self.comment_from:
            _, closed, line = line.partition("-->")
            self.comment_from = None if closed else self.comment_from
        if "<!--" not in line or "`" in line.partition("<!--")[0]:
            return line
        *closed_parts, rest = line.split("-->")
        if rest.lstrip().startswith("<!--"):
            self.comment_from, rest = number, ""
        return "".join(part.partition("<!--")[0] if "<!--" in part else f"{part}-->" for part in closed_parts) + rest

    def _structure(self, number: int, indent: int, text: str) -> bool:
        """Deal with a fence, heading, rule, table row or footer. False if the line is none of them."""
        block = self.block
        adjoining = block if not self.after_blank else None
        if fence := list_wording.FENCE.fullmatch(text):
            self._fence(number, indent, text, fence)
        elif heading := list_wording.HEADING.match(text):
            self._heading(len(heading[1]), text[heading.end() :])
        elif list_wording.RULE.fullmatch(text):
            if adjoining and adjoining.shape == "prose" and _is_title(adjoining):
                self.block = None
                self._heading(1 if text[0] == "=" else 2, adjoining.lines[0])
            self._close()
        elif adjoining and "|" in text and (adjoining.shape == "table" or list_wording.TABLE_RULE.fullmatch(text)):
            adjoining.shape = "table"
            adjoining.add(text)
        elif list_wording.FOOTER.fullmatch(text):
            self._close()
        elif block and indent > block.indent:
            return False
        elif bold := list_wording.BOLD.fullmatch(text):
            self._heading(7, bold[1])
        elif list_wording.SECTION_WORDS.fullmatch(title := re.sub(r"^\d\d?\. ", "", text)):
            self._heading(7, title)
        else:
            return False
        return True

    def _fence(self, number: int, indent: int, text: str, fence: re.Match[str]) -> None:
        if self.wrapper and _closes(self.wrapper, text):
            self._close()
            self.wrapper = ""
        elif self.layout.fenced and not self.wrapper and fence[2].strip().lower() in PROSE_FENCES:
            self._close()
            self.wrapper = fence[1]
        else:
            self.code = fence[1]
            if self.block and (indent > self.block.indent or self.block.lines[-1].endswith(":")):
                self.block.add(text)
            else:
                self._open(number, "code", indent, text)

    def _content(self, number: int, indent: int, text: str) -> None:
        shape, body = self._unmarked(text)
        date, body = list_wording.split_date(body)
        block, location = self.block, f"line {number}"
        if "@" in text and (paths := list_wording.INCLUDE.findall(re.sub(r"`[^`]*`", "", text))):
            self.remarks.warn(
                "Another file is named but not included; import it by itself", f"{paths[0]} on {location}"
            )
            if body == paths[0]:
                return
        if block and list_wording.EVIDENCE.match(body) and (indent > block.indent or "evidence" in body[:10].lower()):
            block.add(body, evidence=True)
        elif block and date is None and self._continues(block, shape, indent, text):
            self._extend(block, shape, indent, text)
        elif shape == "prose" and date is None and self._is_chatter(text):
            self._close()
            if list_wording.INCOMPLETE.search(text.replace("\xa0", " ")):
                self.remarks.warn("The assistant called this list incomplete; ask it for the rest", location)
            elif not (self.layout.fenced and _is_courtesy(text)):
                self.remarks.warn("Text around the list was left out as the assistant's own remarks", location)
        else:
            self._introduce(shape, date)
            self._open(number, shape, indent, f"{self.lead} {body}" if self.lead else body, date)

    def _unmarked(self, text: str) -> tuple[str, str]:
        marker = list_wording.MARKER.match(text)
        if not marker:
            return "prose", text
        if marker["number"]:
            count = int(marker["number"])
            if count > 999 and count != self.last_number + 1 and not list_wording.is_dated(text):
                return "prose", text
            self.last_number = count
        return "numbered" if marker["number"] else "bullet", text[marker.end() :]

    def _continues(self, block: Block, shape: str, indent: int, text: str) -> bool:
        if indent > block.indent + 1:
            # Bullets under a numbered title are entries. Under a sentence, they are its conditions.
            return not (
                block.shape == "numbered" and shape == "bullet" and _is_title(block) and block.lines[0].istitle()
            )
        if self.after_blank or block.shape == "table":
            return False
        if shape != "prose":
            return block.date is not None and block.lines[0].endswith(":")
        last = block.lines[-1]
        wrapped = block.shape != "prose" or block.date is not None or len(last) >= WRAPPED_AT or last.endswith(",")
        return wrapped and text[0].islower() and not (block.shape == "prose" and last.endswith((".", "!", "?")))

    def _extend(self, block: Block, shape: str, indent: int, text: str) -> None:
        if shape == "prose" and block.evidence:
            block.add(text, evidence=True)
        elif shape == "prose" and not self.after_blank and block.size <= limits.TEXT_CHARS:
            block.lines[-1] += f" {text}"
            block.size += len(text) + 1
        else:
            block.add(" " * max(indent - block.indent, 0) + text)

    def _is_chatter(self, text: str) -> bool:
        return (self.layout.fenced and not self.wrapper) or _is_courtesy(text)

    def _introduce(self, shape: str, date: str | None) -> None:
        """Before a new entry: the open block may turn out to be its heading, or the start of its sentence."""
        block = self.block
        if shape == "prose" or date is not None:
            self.lead = ""
        if not block or block.date is not None or len(block.lines) > 1 or block.size > 200:
            return
        if block.shape == "numbered" and shape == "bullet" and _is_title(block):
            self.block = None
            self._heading(7, block.lines[0])
        elif block.shape == "prose" and block.lines[0].endswith(":"):
            if date is not None:
                self.block = None
                self._heading(7, block.lines[0])
            elif shape != "prose":
                self.block, self.lead = None, block.lines[0]

    def _heading(self, level: int, title: str) -> None:
        self._close()
        self.lead = ""
        self.headings = {above: name for above, name in self.headings.items() if above < level}
        if title := title.strip("#*_: ")[:200]:
            self.headings[level] = title

    def _open(self, number: int, shape: str, indent: int, text: str, date: str | None = None) -> None:
        self._close()
        self.block = Block(number, shape, indent, list(self.headings.values()), date)
        self.block.add(text)

    def _close(self) -> None:
        if self.block:
            self.done.append(self.block)
        self.block = None


def _is_title(block: Block) -> bool:
    plain = block.date is None and len(block.lines) == 1 and not block.evidence
    return plain and block.size <= 60 and not block.lines[0].endswith((".", "!", "?", "。"))
