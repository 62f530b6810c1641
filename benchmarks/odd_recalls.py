"""Recalls that could cost more than the usual one: a scope's first, one beside hidden records, and a pile of marks.

    python -m benchmarks.odd_recalls

Each is timed over HTTP against the usual one, in three runs. Linux only.
"""

import os
import shutil
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import median

import django

from benchmarks.service import BATCH, environment_for, serving
from benchmarks.speed_texts import Texts

HERE = Path(__file__).parent
SCOPE, RUNS, WARM = 10_000, 3, 60
EVERYDAY = ("chat_cases/other_facts.txt", "restatement_texts/filler.txt")
LONG_QUERIES = {"prose": "We walked along the river and talked. " * 842, "marks": "\u0f73" * 32_000}


def fill(root: Path) -> str:
    """Store two sorts of scope, and a copy of the database with hidden records. Return an app key."""
    from django.utils import timezone

    from accounts.actor import Actor
    from accounts.models import Person
    from accounts.people import teams_named
    from benchmarks.speed_store import PURPOSE, Store, embedded
    from memoryapp.records.inputs import NewRecord
    from memoryapp.records.remember import remember_all

    everyday = embedded([line for name in EVERYDAY for line in (HERE / name).read_text().splitlines()])
    events = Texts(seed=1).memories(SCOPE)
    # The cost of reading a vector does not depend on its values, so a few hundred serve for all.
    vectors = dict(zip(events, cycle(embedded(events[:300]).values())))
    numbered = {f"{text} ({at})": vector for at, (text, vector) in zip(range(SCOPE), cycle(everyday.items()))}
    store = Store(vectors | numbered)
    for handle, count in (("events", SCOPE), ("everyday", SCOPE), ("small", 200)):
        store.fill(handle, count)
    admin = Actor.of(Person.objects.get(handle="admin"))
    teams_named(admin.tenant_id, ["board"])

    def share(texts: list[str], purpose: str, readers: list[str]) -> None:
        records = [NewRecord(purpose=purpose, text=text, shared=True, readers=readers) for text in texts]
        remember_all(actor=admin, records=records, vectors=vectors, now=timezone.now())

    share(events[:10], PURPOSE, [])
    store.copy_to(root / "plain")
    shutil.copy(root / "data" / "secret-key", root / "plain")
    for at in range(0, SCOPE, BATCH):
        share(events[at : at + BATCH], "minutes", ["board"])
    return store.key


def measure(root: Path, key: str, texts: Texts) -> dict[str, tuple[float, float]]:
    """Return each measure's milliseconds, and those of what it is held against."""
    from benchmarks.speed_measures import Server, milliseconds

    with (
        serving(environment_for(root / "plain"), "--no-worker") as one,
        serving(environment_for(root / "data"), "--no-worker") as other,
    ):
        plain, crowded, found = Server(*one, key), Server(*other, key), {}

        def timed(server: Server, handle: str) -> float:
            return milliseconds(server.recall, handle, texts.question())

        pairs = [(timed(crowded, "small"), timed(plain, "small")) for _ in range(3 * WARM)][WARM:]
        beside, alone = map(median, zip(*pairs, strict=True))
        found[f"Beside {SCOPE:,} hidden records of another purpose"] = beside, alone
        for handle in ("events", "everyday"):
            first = timed(plain, handle)
            found[f"The first among {SCOPE:,}: {handle}"] = first, median(timed(plain, handle) for _ in range(WARM))
        prose, marks = (median(milliseconds(plain.recall, "small", q) for _ in range(3)) for q in LONG_QUERIES.values())
        found["32,000 combining marks, against prose"] = marks, prose
    return found


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="wellkept-odd-") as folder:
        environment = environment_for(Path(folder) / "data")
        os.environ.clear()
        os.environ.update(environment, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        django.setup()
        key, texts, runs = fill(Path(folder)), Texts(seed=2), defaultdict(list)
        for _ in range(RUNS):
            for name, pair in measure(Path(folder), key, texts).items():
                runs[name].append(pair)
    print("| Recall | Time | The usual | Ratio |\n|---|---|---|---|")
    for name, pairs in runs.items():
        odd, usual = map(median, zip(*pairs, strict=True))
        ratios = [taken / base for taken, base in pairs]
        print(f"| {name} | {odd:.1f} ms | {usual:.1f} ms | {min(ratios):.2f}× to {max(ratios):.2f}× |")


if __name__ == "__main__":
    main()
