"""Fills a new data folder for `benchmarks.isolation`, without HTTP, and prints an admin's key and an app key."""

import os
import random
import sys

import django

RECORDS_EACH, VECTOR_BYTES = 200, 1536


def load(count: int, people: int, proposals: int) -> None:
    from django.db import connection
    from django.utils import timezone

    from accounts.actor import Actor
    from accounts.inputs import NewKey
    from accounts.keys import authenticate, create_key
    from accounts.models import Person
    from accounts.rows import insert
    from benchmarks.isolation import PURPOSE
    from benchmarks.speed_store import Store
    from benchmarks.speed_texts import Texts
    from memoryapp.models import Embedding
    from memoryapp.records.commit import commit
    from memoryapp.records.draft import Draft, new_record, new_revision
    from memoryapp.scopes.locks import locked

    store, texts, now, noise = Store({}), Texts(seed=1), timezone.now(), random.Random(1)
    connection.cursor().execute("PRAGMA cache_size=-500000")
    admin = Actor.of(Person.objects.get(handle="admin"))

    def fill(actor: Actor, size: int, *, waiting: bool = False) -> None:
        with locked(actor, PURPOSE) as pair:
            drafts = [
                Draft(
                    new_record(pair.scope(shared=False), kind="report", now=now),
                    new_revision(actor, "created", now, text=f"{texts.memory()} ({n})", origin="person", said_at=now),
                    waits=waiting,
                )
                for n in range(size)
            ]
            commit(actor, pair, drafts, now)
            # Nothing searches these, but an erasure has to overwrite them.
            insert([Embedding(record=d.record, model="noise", vector=noise.randbytes(VECTOR_BYTES)) for d in drafts])

    for handle, size in {"large": count, **{f"person{number}": RECORDS_EACH for number in range(people)}}.items():
        fill(authenticate(token=store.key, on_behalf_of=handle, now=now), size)
    fill(admin, proposals, waiting=True)
    print(create_key(actor=admin, new=NewKey(kind="person", name="Benchmark"), now=now)[1], store.key)
    connection.close()


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryapp.project.settings")
    django.setup()
    load(*map(int, sys.argv[1:]))
