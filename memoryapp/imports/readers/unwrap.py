"""Takes a list or JSON out of what it was saved in: a web page, Python's printing of it, or a JSON string."""

import ast
import io
import json
import re
from collections.abc import Callable
from html.parser import HTMLParser
from typing import BinaryIO

from memoryapp.imports.readers.base import Unreadable
from memoryapp.imports.readers.files import open_text

CHARS = 2_000_000
UNSEEN = frozenset({"script", "style", "title", "nav", "footer", "button", "select", "svg", "template", "noscript"})
BLOCKS = frozenset({"p", "div", "section", "article", "blockquote", "pre", "dt", "dd", "table", "hr", "header", "main"})


class _Page(HTMLParser):
    """Writes a page's words as Markdown, and a table's rows with tabs between their cells."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.unseen = self.lists = 0
        self.in_row = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.unseen += tag in UNSEEN
        self.lists += tag in ("ul", "ol")
        self.in_row |= tag == "tr"
        if re.fullmatch(r"h[1-6]", tag):
            self.pieces.append(f"\n\n{'#' * int(tag[1])} ")
        elif tag == "li":
            self.pieces.append(f"\n{'  ' * min(self.lists - 1, 10)}- ")
        elif tag == "tr":
            self.pieces.append("\n")
        elif tag in BLOCKS or tag == "br":
            self._break()

    def handle_endtag(self, tag: str) -> None:
        self.unseen = max(0, self.unseen - (tag in UNSEEN))
        self.lists = max(0, self.lists - (tag in ("ul", "ol")))
        self.in_row &= tag not in ("tr", "table")
        if tag in ("td", "th"):
            self.pieces.append("\t")
        elif tag in BLOCKS or re.fullmatch(r"h[1-6]|[ou]l", tag):
            self._break()

    def _break(self) -> None:
        self.handle_data(" ") if self.lists or self.in_row else self.pieces.append("\n\n")

    def handle_data(self, data: str) -> None:
        words = re.sub(r"\s+", " ", data)
        if not self.pieces or self.pieces[-1][-1].isspace():
            words = words.lstrip()
        if words and not self.unseen:
            self.pieces.append(words)


def _page(text: str) -> str:
    page = _Page()
    page.feed(text)
    return "".join(page.pieces)


# How to open each wrapper, what it is called, and what to do if it does not open.
OPENERS: dict[str, tuple[Callable[[str], str], str, str]] = {
    "html": (_page, "a web page", "Copy its words, and paste them."),
    "python": (
        lambda text: json.dumps(ast.literal_eval(text.strip())),
        "a value as Python prints it",
        "Save it with json.dump instead.",
    ),
    "string": (json.loads, "JSON inside a JSON string", "Save it again, encoded only once."),
}


def unwrapped(file: BinaryIO, wrapper: str) -> BinaryIO:
    opener, name, remedy = OPENERS[wrapper]
    try:
        text = open_text(file).read(CHARS + 1)
        if len(text) > CHARS:
            raise Unreadable(f"This is {name}, and is over the limit of {CHARS:,} characters for that. {remedy}")
        return io.BytesIO(opener(text).encode("utf-8-sig", "replace"))
    # These are what literal_eval is documented to raise, and html.parser asserts.
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError, AssertionError):
        raise Unreadable(f"This is {name}, and it could not be read. {remedy}") from None
