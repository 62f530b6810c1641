"""Reading a scope's changed records for its index. It works field by field: a first recall reads every record."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from django.db.models import Case, Func, Q, TextField, Value, When
from django.db.models.functions import Cast
from numpy.typing import NDArray

from accounts.rows import db_id
from memoryapp.common.choices import Kind, Origin, Status
from memoryapp.models import Record, Scope
from memoryapp.search import analysis
from memoryapp.search.arrays import AT_ONCE, Columns
from memoryapp.search.corpus import Batch, label
from memoryapp.text.normalise import leaves
from memoryapp.text.terms import words

# How many pages of rows the index takes in together.
_PAGES = 16
_FOREVER = 2**62


class Details(NamedTuple):
    """What a statement needs of its record, beyond the columns. A corpus keeps them as plain tuples."""

    text: str
    conversation: str | None
    speaker: str | None
    applies_to: str | None
    key: str | None
    quote: str | None
    origin: str


class Changes(NamedTuple):
    # The `int` of the id of each record that has no words any more.
    gone: list[int]
    memories: Batch | None
    turns: Batch | None


class _Text(Cast):
    """A column as text, which the driver hands over as it is."""

    def __init__(self, column: str) -> None:
        super().__init__(column, TextField())


class _Time(Func):
    """A time as text in UTC, which numpy reads many at a time."""

    output_field = TextField()
    template = "CAST(%(expressions)s AS TEXT)"

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "to_char(%(expressions)s AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')"
        return self.as_sql(compiler, connection, template=template)


_GONE, _PINNED, _WITHHELD = 1, 2, 4
_FIELDS: dict[str, Any] = {
    "id": _Text("id"),
    "flags": Case(
        When(Q(status=Status.ERASED) | Q(blanked=True), then=Value(_GONE)),
        default=Case(When(pinned=True, then=_PINNED), default=0) + Case(When(withheld=True, then=_WITHHELD), default=0),
    ),
    **{name: name for name in ("kind", "status", "conversation", "position")},
    **{name: f"head__{name}" for name in ("text", "key", "applies_to", "origin", "speaker", "quote")},
    "value": _Text("head__value"),
    **{name: _Time(f"head__{name}") for name in ("created_at", "said_at", "valid_from", "expires_at")},
    **{name: f"embedding__{name}" for name in ("model", "vector", "analysis")},
}


def changes(scope: Scope, since: int, model: str, *, first: bool) -> Iterator[Changes]:
    """Yield what was written after the counter `since`. An index's `first` read has nothing to take out."""
    sql, parameters = statement()
    where = f"WHERE memoryapp_record.scope_id = %s AND seq > %s{' AND head_id IS NOT NULL' if first else ''}"
    with closing(connection.cursor()) as cursor:
        cursor.execute(f"{sql} {where}", [*parameters, db_id(scope.id), since])
        pages = iter(lambda: cursor.fetchmany(AT_ONCE), [])
        read = (_read(rows, model, personal=scope.owner_id is not None) for rows in pages)
        while parts := list(islice(read, _PAGES)):
            gone, memories, turns = zip(*parts, strict=True)
            yield Changes(list(chain.from_iterable(gone)), _joined(memories), _joined(turns))


def _read(rows: list[tuple[Any, ...]], model: str, *, personal: bool) -> Changes:
    gone = [_number(row[0]) for row in rows if row[1] == _GONE]
    kept = [row for row in rows if row[1] != _GONE] if gone else rows
    turns = [row for row in kept if row[2] == "message"]
    memories = [row for row in kept if row[2] != "message"] if turns else kept
    return Changes(gone, *(_batch(part, model, personal) if part else None for part in (memories, turns)))


def _joined(parts: Sequence[Batch | None]) -> Batch | None:
    batches = list(filter(None, parts))
    if len(batches) <= 1:
        return next(iter(batches), None)
    columns = {name: np.concatenate([batch.columns[name] for batch in batches]) for name in batches[0].columns}
    listed = [name for name in vars(batches[0]) if name != "columns"]
    lists = {name: list(chain.from_iterable(getattr(batch, name) for batch in batches)) for name in listed}
    return Batch(columns=columns, **lists)


@cache
def statement() -> tuple[str, Sequence[Any]]:
    return Record.objects.order_by().values_list(*_FIELDS.values()).query.sql_with_params()


def _number(record_id: str) -> int:
    return int(record_id.replace("-", ""), 16)


def _batch(rows: list[tuple[Any, ...]], model: str, personal: bool) -> Batch:
    field = dict(zip(_FIELDS, zip(*rows, strict=True), strict=True))
    texts = list(field["text"])
    analyses = [
        stored if stored and stored[0] == analysis.RULES else analysis.analyse(text)
        for stored, text in zip(field["analysis"], texts, strict=True)
    ]
    for at in {at for name in ("key", "value") for at in compress(range(len(rows)), field[name])}:
        value = json.loads(field["value"][at] or "null")
        if more := " ".join([field["key"][at] or "", *map(str, leaves(value))]).strip():
            texts[at], analyses[at] = f"{texts[at]} {more}", analysis.with_words(analyses[at], more)
    vectors: Sequence[bytes | None] = field["vector"]
    if set(field["model"]) != {model}:
        vectors = [vector if its == model else None for vector, its in zip(vectors, field["model"], strict=True)]
    details = list(zip(*(field[name] for name in Details._fields), strict=True))
    return Batch(list(map(_number, field["id"])), texts, analyses, vectors, _columns(field, personal), details)


def _columns(field: dict[str, tuple[Any, ...]], personal: bool) -> Columns:
    kind, status, origin = (_Names(field[name]) for name in ("kind", "status", "origin"))
    flags = np.array(field["flags"])
    others = origin.among(Origin.SOURCE) | (kind.among(Kind.MESSAGE) & origin.among(Origin.MODEL))
    stated = ~others & ~kind.among(Kind.SUMMARY, Kind.WORKING) & status.among(Status.ACTIVE, Status.STALE)
    return {
        "searched": ~status.among(Status.CLEARED, Status.REJECTED),
        "active": status.among(Status.ACTIVE) & (flags & _WITHHELD == 0),
        "pinned": flags & _PINNED != 0,
        "preference": kind.among(Kind.PREFERENCE) & personal,
        "working": kind.among(Kind.WORKING),
        "by_model": origin.among(Origin.MODEL, Origin.SOURCE),
        "stated": stated & personal,
        "captured": kind.among(Kind.PREFERENCE)
        & origin.among(Origin.PERSON)
        & np.fromiter(map(bool, field["quote"]), bool),
        "position": np.array(field["position"]),
        "written_at": _times(field["created_at"]),
        "said_at": _times(field["said_at"]),
        "valid_from": _times(field["valid_from"], -_FOREVER),
        "expires_at": _times(field["expires_at"], _FOREVER),
        "conversation": _Names(field["conversation"]).each(label),
        "applies_to": _Names(field["applies_to"]).each(label),
        "speaker": _Names(field["speaker"]).each(lambda name: label(" ".join(words(name)) if name else None)),
    }


class _Names:
    """A field with few distinct values, so that each is looked at once."""

    def __init__(self, values: Sequence[str | None]) -> None:
        self._places = {value: place for place, value in enumerate(set(values))}
        self._of_rows = np.zeros(len(values), np.intp)
        if len(self._places) > 1:
            self._of_rows = np.fromiter(map(self._places.__getitem__, values), np.intp, len(values))

    def each(self, read: Any) -> NDArray[Any]:
        return np.array([read(value) for value in self._places]).take(self._of_rows)

    def among(self, *wanted: str) -> NDArray[np.bool_]:
        return self.each(wanted.__contains__)


def _times(values: Sequence[str | None], missing: int = 0) -> NDArray[np.int64]:
    """Return microseconds since 1970."""
    if not any(values):
        return np.full(len(values), missing)
    times = np.array(values, "datetime64[us]")
    return np.where(np.isnat(times), missing, times.view(np.int64))
