"""Bring the translation catalogues in step with the source, and compile them: `python -m scripts.catalogues`.

It stands in for Django's `makemessages` and `compilemessages`, which need GNU gettext and cannot read our tables.
"""

import ast
import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import django
import polib
from django.conf import settings
from django.utils.translation import templatize

ROOT = Path(__file__).parent.parent
LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
TEMPLATE_CALL = re.compile(rf"\b(_|n?p?gettext)\(({LITERAL}(?:, {LITERAL})*)")
MARKER = re.compile(r"_|n?p?gettext(_lazy|_noop)?")


class Message(NamedTuple):
    context: str
    text: str
    plural: str = ""


def _message(marker: str, texts: list[str]) -> Message:
    context = texts.pop(0) if "pgettext" in marker else ""
    return Message(context, *texts)


def _in_templates() -> Iterator[Message]:
    for path in (ROOT / "templates").rglob("*.html"):
        for marker, texts in TEMPLATE_CALL.findall(templatize(path.read_text("utf-8"))):
            yield _message(marker, ast.literal_eval(f"[{texts}]"))


def _in_code() -> Iterator[Message]:
    for path in (ROOT / "memoryapp").rglob("*.py"):
        if "gettext" not in (source := path.read_text("utf-8")):
            continue
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and MARKER.fullmatch(call.func.id):
                marker = call.func.id
                wanted = 1 + marker.startswith("n") + ("pgettext" in marker)
                texts = [str(given.value) for given in call.args[:wanted] if isinstance(given, ast.Constant)]
                if len(texts) == wanted:
                    yield _message(marker, texts)


def _in_tables() -> Iterator[Message]:
    from memoryapp.forgetting.erasers import ERASERS
    from memoryapp.home import grouping, knowledge, menu
    from memoryapp.panel import wording

    import_module(settings.ROOT_URLCONF)  # Some pages add terms as they are imported.
    for group in wording.TRANSLATED_GROUPS:
        for term in wording.TERMS[group].values():
            yield from (Message(group, text) for text in (term.label, term.meaning) if text)
    for store in (
        *(eraser.store for eraser in ERASERS),
        "account",
        "applications",
        "database",
        "backups",
        "shared memory",
        "webhooks",
    ):
        yield Message("store", wording.term("store", store).label)
    yield Message("reason", wording.term("reason", "framing").label)
    headings = (*grouping.BY_TOPIC, grouping.OTHER, grouping.YOU, knowledge.SUMMARIES, knowledge.CHATS)
    yield from (Message("topic", heading.label) for heading in headings)
    yield from (Message("", item.label) for item in (*menu.MENU, menu.MORE) if item.section != "Admin")


def marked() -> set[Message]:
    return {*_in_templates(), *_in_code(), *_in_tables()}


def catalogue_path(language: str) -> Path:
    return ROOT / "memoryapp" / "locale" / language / "LC_MESSAGES" / "django.po"


def entries_of(catalogue: polib.POFile) -> dict[Message, polib.POEntry]:
    return {Message(entry.msgctxt or "", entry.msgid, entry.msgid_plural): entry for entry in catalogue}


def _blank(message: Message) -> polib.POEntry:
    return polib.POEntry(
        msgctxt=message.context or None,
        msgid=message.text,
        msgid_plural=message.plural,
        msgstr_plural={0: "", 1: ""} if message.plural else {},
        flags=["python-format"] if "%(" in message.text else [],
    )


def update(language: str) -> int:
    """Add what is newly marked, drop what no longer is, compile, and return how many lack a translation."""
    path = catalogue_path(language)
    catalogue = polib.pofile(str(path), wrapwidth=0)
    known = entries_of(catalogue)
    catalogue[:] = [known.get(message) or _blank(message) for message in sorted(marked())]
    catalogue.save()
    catalogue.save_as_mofile(str(path.with_suffix(".mo")))
    return sum(not entry.translated() for entry in catalogue)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    for code, _ in settings.LANGUAGES[1:]:
        print(f"{catalogue_path(code).relative_to(ROOT)}: {update(code)} to translate")
