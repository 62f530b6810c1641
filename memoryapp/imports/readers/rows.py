"""Reads rows of CSV, JSON or JSON Lines as memories, one owner's at a time."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from memoryapp.imports.readers import dates
from memoryapp.imports.readers.base import Candidate, ColumnMapping, DateOrder, Reading, Row, Unreadable, hold, skip
from memoryapp.imports.readers.columns import NOT_PEOPLE, plain, usual_columns, with_choices
from memoryapp.imports.readers.row import STATES, candidate_of, text_of, word
from memoryapp.imports.readers.tidy import checked

COLUMNS = 1_000
NAME_CHARS = 100
OWNERS_LISTED = 1_000
PERSON = "user_id"
NOBODY = ("", "(no owner)")
NO_TEXT_COLUMN = "This looks like a table, but no column is headed “text”. Choose the column that holds the memories."
REPLACED = "A later memory replaced it. It is kept as that one's earlier version."
# What mem0's clients ask for again, and so is kept beside a memory that came from mem0.
LABELS = ("run_id", "session_id", "agent_id", "updated_at")
# Fields that any of their columns can give. The others come from the likeliest column that the row has.
FIRST_FILLED = ("owner", "role", "removed")

# What sort of owner it is, and its name.
Owner = tuple[str, str]


class Rows:
    """A file's rows. They wait in `spool`, on disk, so that the file is read once however many people it holds."""

    def __init__(self, rows: Iterable[Row], reading: Reading, spool: sqlite3.Connection) -> None:
        self.spool, self.format = spool, reading.format
        # Each column, and whether any of its cells is filled.
        self.columns: dict[str, bool] = {}
        self.owners: Counter[Owner] = Counter()
        self.count, self.has_replaced = 0, False
        self._with_states: set[str] = set()
        self._used: set[str] = set()
        self._labels: set[str] = set()
        self._orders: set[DateOrder] = set()
        spool.execute("CREATE TABLE cells (content TEXT)")
        spool.executemany("INSERT INTO cells VALUES (?)", ([json.dumps(self._noted(row))] for row in rows))
        usual = usual_columns(self.columns)
        # "State" can as well be Ohio.
        usual["state"] = [
            name for name in usual.get("state", []) if plain(name) != "state" or name in self._with_states
        ]
        # Described first, so that the person has the columns to choose from if their choice is refused.
        reading.mapping = self._described(usual, reading)
        self.fields = with_choices(usual, reading.columns, self.columns)
        if self.columns and "text" not in self.fields:
            raise Unreadable(NO_TEXT_COLUMN)
        spool.execute("CREATE TABLE rows (sort TEXT, owner TEXT, content TEXT)")
        spool.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._sorted_out(reading))
        spool.execute("CREATE INDEX by_owner ON rows (sort, owner)")
        self.order = dates.one_order(self._orders, reading.date_order)
        used = {field: [name for name in names if name in self._used] for field, names in self.fields.items()}
        reading.mapping = self._described(used, reading)

    def _noted(self, row: Row) -> Row:
        self.count += 1
        if row.cells is None:
            return row
        cells = {word(name[:NAME_CHARS]) or "(no name)": cell for name, cell in row.cells.items()}
        for name, cell in cells.items():
            self.columns[name] = self.columns.get(name) or cell not in (None, "", [], {})
            if isinstance(cell, str) and cell[:20].lower() in STATES:
                self._with_states.add(name)
        if len(self.columns) > COLUMNS:
            raise Unreadable(f"The file has more than {COLUMNS:,} columns.")
        return row._replace(cells=cells)

    def _described(self, fields: dict[str, list[str]], reading: Reading) -> ColumnMapping:
        taken = self._labels.union(*fields.values())
        return ColumnMapping(
            columns=list(self.columns),
            fields={field: names[0] for field, names in fields.items() if names},
            ignored=[name for name, filled in self.columns.items() if filled and name not in taken],
            date_order=dates.one_order(self._orders, reading.date_order),
        )

    def _sorted_out(self, reading: Reading) -> Iterator[tuple[str, str, str]]:
        """Yield each row under its owner, and by field. One with neither text nor owner is reported to everyone."""
        for [content] in self.spool.execute("SELECT content FROM cells ORDER BY rowid"):
            reading.heartbeat()
            location, cells, doubt = json.loads(content)
            columns = self._columns_of(cells or {})
            self._used.update(columns.values())
            fields = {field: cells[name] for field, name in columns.items()}
            if cells and self.format == "mem0":
                labels = [name for name in cells if plain(name) in LABELS]
                fields["labels"] = {plain(name): word(cells[name]) for name in labels}
                self._labels.update(labels)
            if cells and "purpose" in cells and fields.get("kind") in ("query", "activity"):
                fields["is_activity"] = True
            owner = NOBODY
            if name := word(fields.get("owner")):
                sort = plain(columns["owner"])
                owner = (sort if sort in NOT_PEOPLE else PERSON, name)
            if owner != NOBODY or text_of(fields):
                self.owners[owner] += 1
            else:
                owner = ("", "")
            self.has_replaced |= bool(fields.get("replaced_by"))
            self._orders |= dates.orders_shown(fields.get("date")) | dates.orders_shown(fields.get("expires_at"))
            yield *owner, json.dumps([location, None if cells is None else fields, doubt])

    def _columns_of(self, cells: dict[str, Any]) -> dict[str, str]:
        found = {}
        for field, names in self.fields.items():
            if present := [name for name in names if name in cells]:
                filled = (name for name in present if field in FIRST_FILLED and cells[name] not in (None, "", False))
                found[field] = next(filled, present[0])
        return found

    @property
    def people(self) -> list[str]:
        return [name for sort, name in self.owners if sort == PERSON]

    @property
    def ownerless(self) -> int:
        return self.count - sum(self.owners[PERSON, name] for name in self.people)

    def of_person(self, name: str, reading: Reading) -> Iterator[Candidate]:
        reading.format = self.format
        return checked(self._candidates([(PERSON, name)], reading), reading)

    def of_chosen_owner(self, reading: Reading) -> Iterator[Candidate]:
        owner = _choose(self.owners, reading)
        if others := self.owners.total() - self.owners[owner]:
            reading.warnings.append(f"Rows that belong to other owners were left out: {others:,}.")
        return checked(self._candidates([owner, ("", "")], reading), reading, "This file has no rows of memories.")

    def _rows(self, owners: list[Owner], reading: Reading) -> Iterator[Row]:
        query = "SELECT content FROM rows WHERE (sort = ? AND owner = ?) OR (sort = ? AND owner = ?) ORDER BY rowid"
        for [content] in self.spool.execute(query, [*owners[0], *owners[-1]]):
            reading.heartbeat()
            yield Row(*json.loads(content))

    def _candidates(self, owners: list[Owner], reading: Reading) -> Iterator[Candidate]:
        earlier, absorbed = _histories(self._rows(owners, reading) if self.has_replaced else ())
        for location, fields, doubt in self._rows(owners, reading):
            if fields is None:
                yield skip("", location, "It is damaged, or is neither a text nor a row.")
            elif location in absorbed:
                yield skip(text_of(fields), location, REPLACED)
            else:
                candidate = candidate_of(fields, location, self.order, reading)
                candidate.earlier = earlier.get(word(fields.get("id")), [])
                hold(candidate, doubt)
                yield candidate


def _choose(owners: Counter[Owner], reading: Reading) -> Owner:
    """Choose the one owner whose rows are read. An agent that has a person's name is still someone else."""
    named: dict[str, Owner] = {}
    for sort, name in sorted(owners, key=lambda owner: owner[0] != PERSON):
        named[f"{name} ({sort})" if name in named else name] = (sort, name)
    if len(named) > 1 or (named and reading.owner and reading.owner not in named):
        reading.owners = list(named)[:OWNERS_LISTED]
        if len(named) > OWNERS_LISTED:
            reading.warnings.append(f"Only the first {OWNERS_LISTED:,} owners are listed. The API takes any of them.")
    if reading.owner in named:
        return named[reading.owner]
    if reading.owner and set(owners) - {NOBODY}:
        raise Unreadable("The owner that you chose has no memories in this file. Choose one of its owners.")
    if len(named) > 1:
        raise Unreadable(f"This file holds the memories of {len(named):,} owners. Choose which owner to import.")
    return next(iter(owners), NOBODY)


def _histories(rows: Iterable[Row]) -> tuple[dict[str, list[str]], set[str]]:
    """Return the wordings that each current row replaced, oldest first, and the locations of the replaced rows."""
    earlier: dict[str, list[str]] = {}
    absorbed: set[str] = set()
    current: list[str] = []
    replaced: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for location, fields, _ in rows:
        if fields and (text := text_of(fields)):
            if successor := word(fields.get("replaced_by")):
                replaced[successor].append((location, word(fields.get("id")), text))
            elif not fields.get("replaced_by"):
                current.append(word(fields.get("id")))
    for row_id in current:
        chain = replaced.pop(row_id, [])[::-1]
        for location, before, _ in chain:
            absorbed.add(location)
            chain.extend(reversed(replaced.pop(before, [])))
        if chain:
            earlier[row_id] = [text for _, _, text in reversed(chain)]
    return earlier, absorbed
