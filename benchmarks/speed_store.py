"""Fills the benchmark's database from this process, so that its vectors are made once. Needs Django set up."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewKey
from accounts.keys import authenticate, create_key
from accounts.people import add_person
from memoryapp.common.limits import BATCH_RECORDS
from memoryapp.models import Record
from memoryapp.records import store
from memoryapp.records.correct import correct_record
from memoryapp.records.draft import Draft, new_record, new_revision
from memoryapp.records.inputs import Correction, NewRecord
from memoryapp.records.remember import remember_all
from memoryapp.scopes.locks import locked
from memoryapp.scopes.queries import find_scopes
from memoryapp.search import embedder
from memoryapp.search.ranking import Ask, rank

PURPOSE = "speed"
TURNS_A_CHAT = 20


class Store:
    def __init__(self, vectors: dict[str, bytes]) -> None:
        call_command("migrate", verbosity=0)
        connection.cursor().execute("PRAGMA synchronous=OFF")  # On this connection alone, which is never timed.
        now = timezone.now()
        admin = add_person(tenant="benchmark", handle="admin", role="admin", email=None, now=now)
        _, self.key = create_key(actor=Actor.of(admin), new=NewKey(kind="app", name="Benchmark"), now=now)
        self.vectors = vectors
        self._supply = cycle(vectors.items())

    def actor(self, handle: str) -> Actor:
        return authenticate(token=self.key, on_behalf_of=handle, now=timezone.now())

    def fill(self, handle: str, count: int) -> None:
        """Give a person the next texts, a fifth as chat turns. Past the first round, a text gains a number."""
        rounds = len(self.vectors)
        given = {
            text if at < rounds else f"{text} ({at // rounds})": vector
            for at, (text, vector) in enumerate(islice(self._supply, count))
        }
        records = [
            NewRecord(purpose=PURPOSE, text=text, kind="message", conversation=f"chat-{at // TURNS_A_CHAT}")
            if at < count // 5
            else NewRecord(purpose=PURPOSE, text=text)
            for at, text in enumerate(given)
        ]
        for at in range(0, count, BATCH_RECORDS):
            batch = records[at : at + BATCH_RECORDS]
            remember_all(actor=self.actor(handle), records=batch, vectors=given, now=timezone.now())

    def family(self, handle: str, descendants: int, *, deep: bool) -> Record:
        """A record with that many descendants: a chain, or all its own children."""
        actor, now = self.actor(handle), timezone.now()
        with locked(actor, PURPOSE) as pair:
            drafts: list[Draft] = []
            for step, (_, vector) in enumerate(islice(self._supply, descendants + 1)):
                record = new_record(pair.scope(shared=False), kind="report", now=now)
                revision = new_revision(actor, "created", now, text=f"Step {step}.", origin="person", said_at=now)
                drafts.append(
                    Draft(record, revision, [drafts[-1 if deep else 0].record] if step else [], vector=vector)
                )
            store.add_records(pair.scope(shared=False), drafts, now)
        return drafts[0].record

    def queries_to_correct(self, handle: str, root: Record) -> int:
        actor, correction = self.actor(handle), Correction(expected_version=1, text="Another step.")
        with CaptureQueriesContext(connection) as queries:
            correct_record(actor=actor, record_id=root.id, correction=correction, now=timezone.now())
        return len(queries)

    def whole_order(self, handle: str, query: str) -> list[str]:
        """The id of every relevant record, sorted here by the score that this process's own index gives it."""
        actor = self.actor(handle)
        scope = find_scopes(actor.tenant_id, actor.person, PURPOSE).scope(shared=False)
        hits = rank([scope], Ask(query, timezone.now(), None, None, frozenset(), actor.zone)).relevant
        return [str(hit.id) for hit in sorted(hits, key=lambda hit: -(hit.score or 0))]

    def copy_to(self, folder: Path) -> None:
        folder.mkdir()
        with closing(sqlite3.connect(folder / Path(connection.settings_dict["NAME"]).name)) as copy:
            connection.connection.backup(copy)


def embedded(texts: Sequence[str]) -> dict[str, bytes]:
    vectors = {text: vector for text, vector in zip(texts, embedder.embed(texts), strict=True) if vector}
    if len(vectors) < len(texts):
        raise RuntimeError("The embedding model is not available.")
    return vectors
