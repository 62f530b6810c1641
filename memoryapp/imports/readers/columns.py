"""Finds which column of a file holds what, by the names that such columns usually have."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from memoryapp.imports.readers.base import NO_COLUMN, Unreadable

_PERSON = "user|person|owner|customer|client|member|patient|employee|student|contact|account|profile"
_SAVED = "created?|creation|saved|added|recorded|noted|inserted|entered|logged|remembered"
# What owns a row that names no person. An agent is someone else than the person of the same name.
NOT_PEOPLE = ("agent_id", "app_id", "run_id", "session_id")
# Each field with patterns for its column's name, the likeliest first.
NAMES = {
    "text": "text memory (memory|note|fact)_(text|content|body) content fact note memories facts notes entry "
    "observation statement body data message description summary details? value texte|texto|notiz|nota",
    "date": f"said_at date said when timestamp ({_SAVED})_(at|on|date|time) (date|time)_({_SAVED}) {_SAVED} "
    "date_?time|time|day|datum|fecha (last_)?(updated|modified)(_at|_on)?",
    "owner": f"user_?id metadata_user_id ({_PERSON})(_?(id|uuid|name|email))? uid|handle|who|whose|belongs_to "
    f"e_?mail(_address)? namespace {' '.join(NOT_PEOPLE)} (full_|first_)?name",
    "state": "status state (is_)?active|enabled",
    "removed": "(is_)?deleted(_at)? (is_)?archived(_at)?",
    "tags": "tags tag labels categories category topics?",
    "kind": "kind type",
    "key": "key",
    "applies_to": "applies_to subject project",
    "speaker": "speaker said_by author actor_id",
    "role": "attributed_to role",
    "withheld": "withheld",
    "expires_at": "expires_at expires expir(ation|y)(_date)? expires_on|valid_until",
    "qualifications": "qualifications",
    "id": "id",
    "replaced_by": "replaced_by",
    "synthesized": "synthesized",
    "metadata": "metadata",
}
_PATTERNS = [
    (field, rank, re.compile(pattern)) for field, names in NAMES.items() for rank, pattern in enumerate(names.split())
]


@lru_cache(maxsize=2048)
def _plain(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r" ?\(.*\)$", "", name))
    return "_".join(re.sub(r"[-_.]", " ", words.lower()).strip(" '\"\ufeff:").split())


def plain(column: str) -> str:
    """Spell a column's name one way: `userId`, `User ID` and `user-id` are all `user_id`."""
    return _plain(column[:100].strip())


def usual_field(column: str) -> tuple[str, int] | None:
    """Return the field that a column of this name usually holds, and the name's rank among that field's."""
    name = plain(column)
    return next(((field, rank) for field, rank, pattern in _PATTERNS if pattern.fullmatch(name)), None)


def holds(column: str, field: str) -> bool:
    return (usual_field(column) or ("",))[0] == field


def usual_columns(columns: Collection[str]) -> dict[str, list[str]]:
    """List the columns that could hold each field, the likeliest first."""
    found: dict[str, list[str]] = {}
    for (field, _), _, column in sorted(
        (usual, at, column) for at, column in enumerate(columns) if (usual := usual_field(column))
    ):
        found.setdefault(field, []).append(column)
    return found


def with_choices(
    usual: dict[str, list[str]], chosen: Mapping[str, str], columns: Collection[str]
) -> dict[str, list[str]]:
    """Put the person's choices in place of the usual columns. A column that was chosen holds nothing else."""
    found = {field: [name for name in names if name not in chosen.values()] for field, names in usual.items()}
    for field, column in chosen.items():
        if column != NO_COLUMN and column not in columns:
            raise Unreadable(f"The file has no column “{column}” to take the {field} from. Choose one of its columns.")
        is_usual = usual.get(field, [])[:1] == [column]
        found[field] = [] if column == NO_COLUMN else [column, *found[field]] if is_usual else [column]
    return {field: names for field, names in found.items() if names}
