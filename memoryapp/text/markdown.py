"""Tells the lines of Markdown apart: headings, rules, fenced code, comments and plain text."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

# The parser holds all its tokens at once, so it is given this many characters at a time.
WINDOW_CHARS = 50_000
# Of the line that opened a block, how much is parsed again with each window.
OPENING_CHARS = 10_000
# What may come before a fence or a heading on its line: indentation, a list's marker or a quotation's.
PREFIX = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)]) +(?=```|~~~)|> +(?=#))?")


class Role(Enum):
    TEXT = auto()
    HEADING = auto()
    # Dashes or equals signs below text, which may make that text a heading.
    UNDERLINE = auto()
    RULE = auto()
    OPENING_FENCE = auto()
    CODE = auto()
    CLOSING_FENCE = auto()
    COMMENT = auto()


@dataclass(slots=True)
class Line:
    number: int
    text: str
    role: Role = Role.TEXT
    # Of a heading or an underline, from 1 to 6.
    level: int = 0
    title: str = ""
    # Set on every line of fenced code, the fences included. It is empty if the fence names no language.
    language: str | None = None


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse an HTML comment. Other HTML stays text, or it would hide the headings inside it."""
    is_comment = state.env["comments"] and state.src.startswith("<!--", state.bMarks[start])
    return is_comment and html_block(state, start, end, silent)


# Lists, quotations and tables stay text. People indent and mark their lists more freely than CommonMark allows, and
# on a hostile text the parser's rule for quotations takes quadratic time, and its rule for tables far too much memory.
PARSER = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "lheading", "hr"]).disable("inline")
PARSER.block.ruler.before("heading", "comment", _comment, {"alt": ["paragraph"]})


def numbered(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(io.StringIO(text, newline=None), 1)


def parse(lines: Iterable[tuple[int, str]], *, comments: bool = False) -> Iterator[Line]:
    """Yield each numbered line with its role and no trailing space, in linear time and bounded memory."""
    opening = ""
    for window in _windows(lines):
        # Each window is parsed below the first line of the block that the last one left open.
        # A line added at its end joins whichever block this one leaves open.
        source = [opening, *(PREFIX.sub("", line.text, count=1) for line in window), "end"]
        padded = [Line(0, ""), *window, Line(0, "")]
        tokens = PARSER.parse("\n".join(source), {"comments": comments})
        for index, token in enumerate(tokens):
            if token.map and not token.level:
                start, end = token.map
                _set_roles(padded[start:end], token, tokens[index + 1].content if token.nesting else "")
                opening = source[start][:OPENING_CHARS] if start <= len(window) else ""
        yield from window


def _windows(lines: Iterable[tuple[int, str]]) -> Iterator[list[Line]]:
    window, size = [], 0
    for number, text in lines:
        window.append(Line(number, text.rstrip()))
        size += len(text) + 1
        if size > WINDOW_CHARS:
            yield window
            window, size = [], 0
    yield window


def _set_roles(lines: list[Line], token: Token, title: str) -> None:
    first, last = lines[0], lines[-1]
    if token.type == "fence":
        language = token.info.strip().lower()[:20]
        for line in lines:
            line.role, line.language = Role.CODE, language
        last.role, first.role = Role.CLOSING_FENCE, Role.OPENING_FENCE
    elif token.type == "html_block":
        for line in lines:
            line.role = Role.COMMENT
    elif token.type == "hr":
        first.role = Role.RULE
    elif token.markup.startswith("#"):
        first.role, first.level, first.title = Role.HEADING, len(token.markup), title
    elif token.type == "heading_open" and last.text.strip() != "-":
        last.role, last.level = Role.UNDERLINE, int(token.tag[1])


def front_matter_length(lines: Iterable[tuple[int, str]]) -> int:
    """Count the lines of the YAML between two `---` at the top, these two included."""
    for number, text in lines:
        is_edge = text.strip() == "---"
        if (number == 1 and not is_edge) or (number == 2 and not re.match(r"[\w-]+:", text)):
            break
        if number > 2 and is_edge:
            return number
    return 0
