"""Reading a PDF, a Word file or a text file into sections, with the page that each starts on."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from typing import Any

from django.core.files import File

from accounts.errors import Invalid, Problem, TooLarge
from memoryapp.common import limits
from memoryapp.documents.sections import HEADING_CHARS, Run, Section, from_runs, split, within_the_limit
from memoryapp.records.turns import storable_text
from memoryapp.text.encodings import encoding_of
from memoryapp.text.secrets import refuse_secrets

FILE_BYTES = 50_000_000
UNPACKED_BYTES = 200_000_000
PAGES = 2_000
SCAN = (
    "This PDF holds no text, only pictures of its pages, as a scan does. Run it through text recognition (OCR) first."
)
OLD_OR_LOCKED = "This is an old Word file (.doc), or one with a password. Save it as .docx, with no password."
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
UNKNOWN = "This is not a PDF, a Word file (.docx), Markdown or plain text."


def sections_in(file: File) -> tuple[list[Section], list[int]]:
    """Return the file's sections, and the numbers of a PDF's pages that are pictures with no text."""
    if file.size > FILE_BYTES:
        raise TooLarge(f"file: A document holds at most {FILE_BYTES:,} bytes. Divide it in two.", field="file")
    file.seek(0)
    content = file.read()
    unread: list[int] = []
    try:
        if b"%PDF-" in content[:1024]:
            sections = _from_checked(_pdf_runs(content, unread))
        elif content.startswith(b"PK\x03\x04"):
            sections = _from_checked(_word_runs(content))
        else:
            refuse_secrets({"file": (text := _text(content))})
            sections = split(text)
        found = within_the_limit(sections, "file")
    except Problem:
        raise
    except Exception:  # noqa: BLE001 - the libraries raise all sorts, and may quote the file
        raise _refusal("This file is damaged, and cannot be read. Save it again.") from None
    if not found:
        raise _refusal(SCAN if unread else "This file holds no text.")
    return found, unread


def _from_checked(read: Iterator[Run]) -> Iterator[Section]:
    """Refuse credentials before the text is cut, as a cut can fall within one."""
    runs = list(_limited(read))
    refuse_secrets({"file": "\n\n".join(part for body, _, _, title in runs for part in (body, title) if part)})
    return from_runs(runs)


def _refusal(cause: str) -> Invalid:
    return Invalid(f"file: {cause}", field="file")


def _too_long() -> TooLarge:
    return TooLarge(f"file: A document holds at most {limits.BODY_BYTES:,} characters. Divide it in two.", field="file")


def _limited(runs: Iterator[Run]) -> Iterator[Run]:
    total = 0
    for body, page, level, title in runs:
        if (total := total + len(body)) > limits.BODY_BYTES:
            raise _too_long()
        yield storable_text(body).strip(), page, level, storable_text(title)


def _text(content: bytes) -> str:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise _refusal(OLD_OR_LOCKED)
    if (encoding := encoding_of(content)) is None:
        raise _refusal(UNKNOWN)
    if len(text := io.TextIOWrapper(io.BytesIO(content), encoding).read()) > limits.BODY_BYTES:
        raise _too_long()
    return storable_text(text)


def _pdf_runs(content: bytes, unread: list[int]) -> Iterator[Run]:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise _refusal("This PDF has a password. Save a copy without it.")
    if len(reader.pages) > PAGES:
        raise TooLarge(f"file: A PDF has at most {PAGES:,} pages. Divide it in two.", field="file")
    for number, page in enumerate(reader.pages, 1):
        if not (text := page.extract_text()).strip() and len(page.images):
            unread.append(number)
        yield text.translate(_LIGATURES), number, None, ""


def _word_runs(content: bytes) -> Iterator[Run]:
    """A Word file has no pages of its own. These are the breaks that Word last drew or, with none, those typed."""
    import docx

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not any(name.startswith("word/") for name in archive.namelist()):
            raise _refusal(UNKNOWN)
        if sum(entry.file_size for entry in archive.infolist()) > UNPACKED_BYTES:
            raise TooLarge(f"file: A Word file unpacks to at most {UNPACKED_BYTES:,} bytes.", field="file")
    document = docx.Document(io.BytesIO(content))
    drawn, typed = "w:lastRenderedPageBreak", "w:br[@w:type='page']"
    mark = drawn if document.element.xpath(f"//{drawn}") else f"*[self::{typed} or self::w:pageBreakBefore]"
    levels = {style.style_id: _level(style.name) for style in document.styles}
    page, lines = 1, list[str]()
    for block in document.element.body.xpath(".//*[self::w:p or self::w:tr][not(ancestor::w:tr or ancestor::w:p)]"):
        turned = len(block.xpath(f".//{mark}"))
        # The breaks that come before its first words put it on a later page.
        first = block.xpath(f"(.//{mark} | .//w:t)")
        leading = next((at for at, node in enumerate(first) if node.tag.endswith("}t")), turned)
        if leading:
            yield "\n\n".join(lines), page, None, ""
            page, lines = page + leading, []
        text, level = _words_of(block), levels.get(getattr(block, "style", None))
        if level and text and len(text) <= HEADING_CHARS:
            yield "\n\n".join(lines), page, level, text
            lines = []
        elif text:
            lines.append(text)
        if turned > leading:
            yield "\n\n".join(lines), page, None, ""
            page, lines = page + turned - leading, []
    yield "\n\n".join(lines), page, 0, ""


def _level(style: str | None) -> int | None:
    heading = re.fullmatch(r"heading (\d)|title", style or "", re.IGNORECASE)
    return heading and int(heading[1] or 0) + 1


def _words_of(block: Any) -> str:
    """Return a paragraph's words, tracked insertions included, or a table's row with a bar between its cells."""
    if block.tag.endswith("}tr"):
        return " | ".join(" ".join(filter(None, map(_words_of, cell.xpath(".//w:p")))) for cell in block.tc_lst)
    return "".join(run.text for run in block.xpath(".//w:r[not(ancestor::w:moveFrom)]")).strip()
