"""How a LangGraph item is kept as a record, and how LangGraph's filters and namespace patterns match."""

import json
import operator
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from langgraph.store.base import Item, MatchCondition, SearchItem

from wellkept.types import Record

ROOT = "langgraph"
# Fields that only wrap the words, as LangMem's do.
WRAPPERS = ("content", "text", "memory", "data")
# The kind that LangMem takes with any content.
NO_SCHEMA = "__any__"
ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}


def key_prefix(namespace: tuple[str, ...]) -> str:
    return "".join(f"{label}." for label in (ROOT, *namespace))


def record_key(namespace: tuple[str, ...], key: str) -> str:
    """A label is never empty and holds no dot, so the first two dots in a row end the namespace."""
    return f"{key_prefix(namespace)}.{key}"


def address(record: Record) -> tuple[tuple[str, ...], str]:
    labels, _, key = (record["key"] or "").partition("..")
    return tuple(labels.split(".")[1:]), key


def content(value: Mapping[str, Any]) -> dict[str, Any]:
    """A record's text and metadata.

    All the words go in the text, and only the wrapping in the metadata. A second copy of them would outlive the
    person's correction of the text.
    """
    inner: Any = dict(value)
    shape: dict[str, Any] = {"path": []}
    if inner.keys() == {"kind", "content"} and isinstance(inner["kind"], str) and inner["kind"].isidentifier():
        shape["kind"] = inner.pop("kind")
    while isinstance(inner, dict) and len(inner) == 1 and (name := next(iter(inner))) in WRAPPERS:
        shape["path"].append(name)
        inner = inner[name]
    shape["json"] = not (isinstance(inner, str) and inner.strip())
    text = json.dumps(inner, ensure_ascii=False, allow_nan=False) if shape["json"] else inner
    return {"text": text, "metadata": {ROOT: shape}}


def value_of(record: Record) -> dict[str, Any]:
    shape = record["metadata"].get(ROOT, {})
    value: Any = record["text"]
    if shape.get("json"):
        try:
            value = json.loads(value)
        except ValueError:
            # The person put it in their own words, which no longer fit the schema that its kind names.
            if "kind" in shape:
                return {"kind": NO_SCHEMA, "content": {"content": value}}
    for name in reversed(shape.get("path") or ([] if isinstance(value, dict) else ["content"])):
        value = {name: value}
    return {"kind": shape["kind"], **value} if "kind" in shape else value


def _fields(record: Record) -> dict[str, Any]:
    namespace, key = address(record)
    return {
        "namespace": namespace,
        "key": key,
        "value": value_of(record),
        "created_at": datetime.fromisoformat(record["created_at"]),
        "updated_at": datetime.fromisoformat(record["updated_at"]),
    }


def item(record: Record) -> Item:
    return Item(**_fields(record))


def search_item(record: Record, score: float | None) -> SearchItem:
    return SearchItem(**_fields(record), score=score)


def _has_operators(wanted: dict[str, Any]) -> bool:
    return any(name.startswith("$") for name in wanted)


def check_filter(wanted: Any) -> None:
    """A filter that is not understood is an error, even where there is nothing to try it on."""
    if isinstance(wanted, dict) and _has_operators(wanted):
        for name, operand in wanted.items():
            if name not in ORDERINGS and name not in EQUALITIES:
                raise ValueError(f"filter: {name} is not one of {', '.join([*EQUALITIES, *ORDERINGS])}.")
            if name in ORDERINGS and _number(operand) is None:
                raise ValueError(f"filter: {name} takes a number.")
    elif isinstance(wanted, dict | list | tuple):
        for each in wanted.values() if isinstance(wanted, dict) else wanted:
            check_filter(each)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _holds(name: str, value: Any, operand: Any) -> bool:
    if name in EQUALITIES:
        return bool(EQUALITIES[name](value, operand))
    return (number := _number(value)) is not None and ORDERINGS[name](number, float(operand))


def matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if _has_operators(wanted):
            return all(_holds(name, value, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and all(matches(value.get(name), each) for name, each in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(matches, value, wanted))
    return bool(value == wanted)


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = {"prefix": 1, "suffix": -1}[condition.match_type]
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(wanted in ("*", label) for label, wanted in pairs)
