"""A mem0 file taken apart by `user_id`. The file is read three times, however many people it holds."""

import json
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO, cast

from memoryapp.imports.readers import json_stream, mem0
from memoryapp.imports.readers.base import Candidate, Reading, Unreadable
from memoryapp.imports.readers.detect import shape_of
from memoryapp.imports.readers.mem0 import Survey, owner_of

ROW = re.compile(r"(?<=\brow )\d+")


class UserBase:
    """The rows wait on disk, so that only one person's are in memory at a time."""

    def __init__(self, file: BinaryIO, spool: sqlite3.Connection) -> None:
        if shape_of(file).format != "mem0":
            raise Unreadable("Only the JSON that mem0's get_all returns, unzipped, can be moved for all its owners.")
        survey = Survey(file)
        self.spool = spool
        self.warnings = survey.warnings()
        self.owners = [name for field, name in survey.owners if field == "user_id"]
        self.ownerless = survey.rows - sum(survey.owners["user_id", name] for name in self.owners)
        rows = (
            (owner_of(row)[1], number, json.dumps(row))
            for number, row in enumerate(json_stream.items(file, survey.path), 1)
            if isinstance(row, dict) and owner_of(row)[0] == "user_id"
        )
        spool.execute("CREATE TABLE rows (owner TEXT, number INTEGER, content TEXT)")
        spool.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
        spool.execute("CREATE INDEX by_owner ON rows (owner, number)")

    def read(self, owner: str, reading: Reading) -> Iterator[Candidate]:
        """What the mem0 reader makes of one person's rows, each numbered as in the whole file."""
        numbers: list[int] = []

        def renumbered(text: str) -> str:
            return ROW.sub(lambda found: str(numbers[int(found[0]) - 1]), text)

        with tempfile.TemporaryFile() as theirs:
            theirs.write(b'{"results": [')
            query = "SELECT number, content FROM rows WHERE owner = ? ORDER BY number"
            for number, content in self.spool.execute(query, [owner]):
                theirs.write(f"{',' if numbers else ''}{content}".encode())
                numbers.append(number)
            theirs.write(f'], "count": {len(numbers)}}}'.encode())
            for candidate in mem0.read(cast(BinaryIO, theirs), reading):
                candidate.location = candidate.location and renumbered(candidate.location)
                yield candidate
        reading.warnings[:] = map(renumbered, reading.warnings)


@contextmanager
def user_base(file: BinaryIO) -> Iterator[UserBase]:
    # With no name, SQLite makes a private file that goes when it is closed, or the process dies.
    with closing(sqlite3.connect("")) as spool:
        yield UserBase(file, spool)
