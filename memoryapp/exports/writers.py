"""Writing an export as JSON, CSV or Markdown, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from memoryapp.common.choices import Origin, Status
from memoryapp.common.said import Precision, iso_date
from memoryapp.exports.format_v1 import FORMAT

Json = dict[str, Any]
COLUMNS = (
    *("id", "purpose", "kind", "status", "text", "key", "value", "applies_to", "qualifications", "origin", "speaker"),
    *("said_at", "source", "quote", "valid_from", "expires_at", "review_at", "conversation", "withheld", "pinned"),
    *("tags", "version", "depends_on", "created_at", "updated_at"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
BLOCK_MARKUP = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


@dataclass(frozen=True)
class Contents:
    """`queries` and `activity` are None unless they were asked for."""

    person: str
    zone: tzinfo
    exported_at: datetime
    purposes: list[str]
    records: Iterable[Json]
    queries: Iterable[Json] | None = None
    activity: Iterable[Json] | None = None
    corrections: Iterable[Json] = ()


def _plain(value: object) -> str:
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else str(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def as_json(contents: Contents) -> Iterator[str]:
    heading = {name: getattr(contents, name) for name in ("exported_at", "person", "purposes")}
    yield _json({"wellkept": FORMAT, **heading}).removesuffix("}")
    for name in ("records", "corrections", "queries", "activity"):
        if (rows := getattr(contents, name)) is not None:
            yield f',\n"{name}": ['
            for index, row in enumerate(rows):
                yield f"{',' if index else ''}\n{_json(row)}"
            yield "\n]"
    yield "}\n"


def as_csv(contents: Contents) -> Iterator[str]:
    # Without the mark, Excel reads UTF-8 as a legacy encoding.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    for record in contents.records:
        head = record["versions"][-1]
        source = head["source"]
        yield _row(
            contents.zone,
            head | record,
            withheld=bool(record["withheld"] or record["withheld_spans"]),
            speaker=source["speaker"],
            said_at=source["at"] if head["said_precision"] == Precision.TIME else _said_on(head, contents.zone),
            source=source["ref"],
            quote=source["quote"],
            value=None if head["value"] is None else _json(head["value"]),
            depends_on=[parent["id"] for parent in head["depends_on"]],
        )
    for asked in contents.queries or ():
        yield _row(contents.zone, asked, kind="query", text=asked["query"])
    for event in contents.activity or ():
        yield _row(
            contents.zone,
            event | {"key": None},
            kind="activity",
            text=event["action"],
            value=event["count"],
            origin=event["via"],
            speaker=event["person"],
            source=event["key"],
            depends_on=event["subject"],
        )


def _said_on(version: Json, zone: tzinfo) -> str | None:
    return iso_date(version["source"]["at"], version["said_precision"], zone)


def _row(zone: tzinfo, fields: Json, **more: object) -> str:
    line, fields = io.StringIO(), fields | more
    # Every cell is quoted, so a spreadsheet that splits at semicolons finds no formula inside one.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_cell(fields.get(name), zone) for name in COLUMNS)
    return line.getvalue()


def _cell(value: object, zone: tzinfo) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(zone)
    if isinstance(value, bool):
        return _json(value)
    text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else _plain(value)
    return f"'{text}" if text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS) else text


def as_markdown(contents: Contents) -> Iterator[str]:
    def day(at: datetime) -> str:
        return at.astimezone(contents.zone).date().isoformat()

    yield f"# Memories of {_escaped(contents.person)}, {day(contents.exported_at)}\n"
    for purpose, records in groupby(contents.records, lambda record: record["purpose"]):
        yield f"\n## {_escaped(purpose)}\n\n"
        for record in records:
            yield _item(record["versions"][-1]["text"], _notes(record, day, contents.zone))
    if contents.queries is not None:
        yield "\n## Questions asked\n\n"
        for asked in contents.queries:
            yield _item(asked["query"], [asked["purpose"], day(asked["created_at"])])
    if contents.activity is not None:
        yield "\n## Activity\n\n"
        for event in contents.activity:
            at = _plain(event["created_at"].astimezone(contents.zone))
            yield _item(event["action"], [event["purpose"], event["person"], event["key"], at])


def _notes(record: Json, day: Callable[[datetime], str], zone: tzinfo) -> list[str | None]:
    head = record["versions"][-1]
    source = head["source"]
    return [
        record["kind"],
        "withheld"
        if record["withheld"] or record["withheld_spans"]
        else None
        if record["status"] == Status.ACTIVE
        else record["status"],
        "pinned" if record["pinned"] else None,
        "written by a model" if head["origin"] == Origin.MODEL else None,
        source["speaker"] and f"said by {source['speaker']}",
        _said_on(head, zone) or "date unknown",
        head["applies_to"] and f"applies to {head['applies_to']}",
        record["conversation"] and f"in {record['conversation']}",
        head["valid_from"] and f"from {day(head['valid_from'])}",
        head["expires_at"] and f"until {day(head['expires_at'])}",
        *head["qualifications"],
        *(f"tagged {tag}" for tag in record["tags"]),
    ]


def _item(text: str, notes: list[str | None]) -> str:
    return f"- {_escaped(text)}  \n  *({_escaped('; '.join(filter(None, notes)))})*\n"


def _escaped(text: str) -> str:
    """Escape text as one paragraph of a list's item, in which nothing is a link, a picture, a heading or HTML."""
    lines = (INLINE_MARKUP.sub(r"\\\g<0>", line.strip()) for line in text.splitlines() if line.strip())
    return "  \n  ".join(BLOCK_MARKUP.sub(r"\1\\\2", line) for line in lines)


WRITERS: dict[str, tuple[Callable[[Contents], Iterator[str]], str]] = {
    "json": (as_json, "application/json"),
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "md": (as_markdown, "text/markdown; charset=utf-8"),
}
