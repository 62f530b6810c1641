"""From a file's text to instructions and their provenance."""

import hashlib
import re
from collections.abc import Iterable

from typing_extensions import TypedDict

from accounts.errors import Invalid
from gate.policies.importing import fabric, promptsource
from gate.policies.importing.inputs import Format, NewDraft, plain, too_long
from memoryapp.common import limits

SPDX = re.compile(r"SPDX-License-Identifier:[ \t]*(\S.{0,200})")
TITLE_CHARS = 100


class Provenance(TypedDict):
    format: Format
    name: str | None
    source: str
    revision: str
    licence: str
    licence_text: str | None
    variables: dict[str, str]
    sha256: str


def read(new: NewDraft) -> tuple[str, Provenance]:
    content, name = plain(new.content), new.name
    if new.format == "fabric":
        instructions = _joined(fabric.filled(content, new.variables))
    else:
        template = promptsource.chosen(content, name)
        instructions, name = _joined(promptsource.filled(template, new.variables)), template.name
    return instructions, Provenance(
        format=new.format,
        name=name,
        source=new.source,
        revision=new.revision,
        licence=new.licence,
        licence_text=new.licence_text,
        variables=new.variables,
        sha256=hashlib.sha256(content.encode()).hexdigest(),
    )


def _joined(pieces: Iterable[str]) -> str:
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > limits.TEXT_CHARS:
            raise too_long(limits.TEXT_CHARS)
    if not text.strip():
        raise Invalid("content: With its blanks filled in, this says nothing.", field="content")
    return text.strip()


def licence_named_in(text: str) -> str | None:
    """Return what a licence calls itself, in its title or an SPDX line. Its terms are never taken for a name."""
    title = " ".join(re.split(r"\n\s*\n", text.strip(), maxsplit=1)[0].split()).strip("#=- ")
    if found := SPDX.match(title):
        return found[1]
    is_name = re.search(r"\S licen[cs]e\b", title, re.IGNORECASE) and not title.endswith((".", ":"))
    return title if is_name and len(title) <= TITLE_CHARS else None
