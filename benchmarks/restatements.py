"""Measures how many restatements of a fact are found, how many look-alikes stay, and how long a correction takes.

python benchmarks/restatements.py [PATH/TO/locomo10.json] [--split held_out]
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import django

_folder = tempfile.TemporaryDirectory(prefix="wellkept-benchmark-")
os.environ.update(WELLKEPT_DATA_DIR=_folder.name, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
for _name in ("WELLKEPT_DATABASE_URL", "WELLKEPT_BROKER_URL", "WELLKEPT_LEDGER_FILE"):
    os.environ.pop(_name, None)
django.setup()

from django.test import Client  # noqa: E402
from django.utils import timezone  # noqa: E402
from restatement_cases import Case, Speaker, short_cases, speakers  # noqa: E402
from speed_store import Store  # noqa: E402

from memoryapp.changes.matches import Fact  # noqa: E402
from memoryapp.changes.restatements import stating  # noqa: E402
from memoryapp.common.limits import BATCH_RECORDS  # noqa: E402
from memoryapp.llm import judge  # noqa: E402
from memoryapp.models import Record, Scope  # noqa: E402
from memoryapp.records.inputs import NewRecord  # noqa: E402
from memoryapp.records.remember import remember_all  # noqa: E402
from memoryapp.search import embedder  # noqa: E402
from memoryapp.text import spans  # noqa: E402

Spans = dict[UUID, list[spans.Span]]

PURPOSE = "restatements"
TIMED_TURNS, TIMED_FACTS = 10_000, 15
MODES = ("through the API", "by search alone")


class Person:
    """Someone with a scope of their own, whose requests are served in this process."""

    def __init__(self, store: Store) -> None:
        handle = self._handle = uuid4().hex
        self._actor = store.actor(handle)
        self._client = Client(
            headers={"Authorization": f"Bearer {store.key}", "X-On-Behalf-Of": handle, "Host": "localhost"}
        )

    def post(self, path: str, **body: Any) -> Any:
        response = self._client.post(f"/api/v1{path}", body, content_type="application/json")
        if response.status_code >= 400:
            raise RuntimeError(f"{path} answered {response.status_code}: {response.content!r}")
        return response.json()

    def say(self, texts: Sequence[str], vectors: dict[str, bytes]) -> list[Record]:
        turns = [
            NewRecord(purpose=PURPOSE, kind="message", conversation=f"chat-{at // 50}", text=text)
            for at, text in enumerate(texts)
        ]
        for at in range(0, len(turns), BATCH_RECORDS):
            remember_all(actor=self._actor, records=turns[at : at + BATCH_RECORDS], vectors=vectors, now=timezone.now())
        return self.records()

    def tell(self, case: Case) -> None:
        messages = [{"role": line.voice, "content": line.text} for line in case.lines if line.voice != "memory"]
        self.post("/conversations/chat/messages", purpose=PURPOSE, messages=messages, extract=False)
        for line in case.lines:
            if line.voice == "memory":
                self.post("/records", purpose=PURPOSE, text=line.text)

    def withheld(self) -> Spans:
        rows = Record.objects.filter(owner__handle=self._handle, head__isnull=False)
        touched = rows.exclude(withheld=False, withheld_spans="", status="active").select_related("head")
        return {row.id: spans.decode(row.withheld_spans) or [(0, len(row.current.text))] for row in touched}

    def take_back(self, text: str, corrected: str | None = None) -> Spans:
        """Save a fact, then correct it or clear it, and return what else is withheld. A cleared fact is restored."""
        memory = self.post("/records", purpose=PURPOSE, text=text)
        path = f"/records/{memory['id']}"
        if corrected:
            self.post(f"{path}/corrections", expected_version=memory["version"], text=corrected)
            return self.withheld()
        self.post(f"{path}/clear")
        withheld = self.withheld()
        self.post(f"{path}/restore")
        return withheld

    def records(self) -> list[Record]:
        return list(Record.objects.filter(owner__handle=self._handle).select_related("head").order_by("position"))


def vectors_of(texts: Sequence[str]) -> dict[str, bytes]:
    return {text: vector for text, vector in zip(texts, embedder.embed(texts), strict=True) if vector}


def taken_in_each_mode(person: Person, scope: Scope, text: str, corrected: str | None) -> dict[str, Spans]:
    """Search as is done under a lock, with no model, and then make the real change."""
    searched: Spans = defaultdict(list)
    for match in stating(scope, [Fact(uuid4(), text, corrected, vector=embedder.embed([text])[0])], models=False):
        searched[match.record].append((match.start, match.end))
    return dict(zip(MODES, (person.take_back(text, corrected), searched), strict=True))


def measure_short(store: Store, split: str) -> None:
    right: Counter[tuple[str, bool | None]] = Counter()
    totals: Counter[bool | None] = Counter()
    for case in short_cases(split):
        person = Person(store)
        person.tell(case)
        records = person.records()
        totals.update(line.restates for line in case.lines)
        for mode, matches in taken_in_each_mode(person, records[0].scope, case.fact, case.corrected).items():
            taken = {record.current.text for record in records if record.id in matches}
            right.update((mode, line.restates) for line in case.lines if (line.text in taken) == bool(line.restates))
    names = {True: "restatements found", False: "look-alikes kept", None: "filler kept"}
    for mode in MODES:
        shares = (
            f"{name} {right[mode, kind]}/{totals[kind]} ({right[mode, kind] / totals[kind]:.1%})"
            for kind, name in names.items()
        )
        print(f"Short cases, {split}, {mode}: {', '.join(shares)}")


def measure_locomo(store: Store, people: Sequence[Speaker], vectors: dict[str, bytes]) -> None:
    reached: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for speaker in people:
        person = Person(store)
        turns = person.say(speaker.turns, vectors)
        ids = {turn.id for turn in turns}
        for observation in speaker.observations:
            sources, (start, end) = [turns[at].id for at in observation.sources], observation.sentence
            for mode, matches in taken_in_each_mode(person, turns[0].scope, observation.fact, None).items():
                reached[mode] += any(first < end and start < last for first, last in matches.get(sources[0], ()))
                others[mode] += len(ids.intersection(matches).difference(sources))
    count = sum(len(speaker.observations) for speaker in people)
    for mode in MODES:
        share, extra = reached[mode] / count, others[mode] / count
        print(f"LoCoMo, {count} facts, {mode}: {share:.1%} reached, {extra:.2f} other turns a fact")


def measure_time(store: Store, vectors: dict[str, bytes]) -> None:
    """Time corrections among many turns. Each of LoCoMo's turns comes several times, and keeps its vector."""
    many = {f"{text} ({at})": vectors.get(text) for at, text in enumerate(islice(cycle(vectors), TIMED_TURNS))}
    person = Person(store)
    person.say(list(many), {text: vector for text, vector in many.items() if vector})
    cases = [case for case in short_cases("held_out") + short_cases("tuning") if case.corrected][:TIMED_FACTS]
    seconds = defaultdict(list)

    def timed(name: str, work: Callable[..., object], *arguments: Any, **options: Any) -> None:
        started = time.perf_counter()
        work(*arguments, **options)
        seconds[name].append(time.perf_counter() - started)

    for case in cases:
        person.tell(case)
        memory = person.post("/records", purpose=PURPOSE, text=case.fact)
        person.post("/contexts", purpose=PURPOSE, query="Hello")
        timed("a recall", person.post, "/contexts", purpose=PURPOSE, query=case.fact)
        timed(
            "a correction", person.post, f"/records/{memory['id']}/corrections", expected_version=1, text=case.corrected
        )
    for name, taken in seconds.items():
        median, most = 1000 * statistics.median(taken), 1000 * max(taken)
        print(f"Among {TIMED_TURNS} turns, {name}: median {median:.0f} ms, most {most:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, nargs="?")
    parser.add_argument("--observations", type=Path, help="where they are not in the same file")
    parser.add_argument("--split", choices=("tuning", "held_out"), default="held_out")
    options = parser.parse_args()
    judge.download()
    print(f"Embedding model: {embedder.model_name()}. Judge: {judge.state()}.")
    store = Store({})
    for split in ("held_out", "written_later") if options.split == "held_out" else ("tuning",):
        measure_short(store, split)
    if options.locomo:
        people = list(speakers(options.locomo, options.observations, options.split))
        vectors = vectors_of([turn for speaker in people for turn in speaker.turns])
        measure_locomo(store, people, vectors)
        if vectors:
            measure_time(store, vectors)


if __name__ == "__main__":
    main()
