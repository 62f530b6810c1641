"""How often a description finds all that fits it and nothing else, on model-labelled cases.

python benchmarks/descriptions.py [tuning] [held_out] [fresh] [--errors] [--no-judge] [--no-models] [--topics] [--speed]
"""

import argparse
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from pathlib import Path

import django

CASES = Path(__file__).parent / "description_cases"
PURPOSE = "life"
# Which of two clauses a joining word or a shared subject goes with makes no difference.
JOINING = {"and", "but", "i", "user"}
TIMED = ("Priya", "my ex", "order 48213", "my phone number", "Tom's address", "my health", "that I smoke")
_people = count()
_vectors: dict[str, bytes | None] = {}


def lines(name: str) -> list[str]:
    return [line for line in (CASES / f"{name}.txt").read_text(encoding="utf-8").splitlines() if line[0] != "#"]


def unmarked(record: str) -> tuple[str, list[tuple[int, int]]]:
    """Return a case's record as it is stored, and the spans that must go."""
    marked = record.removeprefix("> ").removeprefix("< ")
    found = enumerate(re.finditer(r"\{.*?\}", marked))
    return re.sub("[{}]", "", marked), [(span.start() - 2 * at, span.end() - 2 * at - 2) for at, span in found]


def taken(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    words = [word for word in re.finditer(r"\w+", text) if any(start <= word.start() < end for start, end in spans)]
    return [word[0] for word in words if word[0].lower() not in JOINING]


def stored(*groups: Sequence[str]):
    """Store records for a new person. Return the scope, and the records' ids."""
    from django.utils import timezone

    from accounts.actor import Actor
    from accounts.people import add_person
    from memoryapp.records import store
    from memoryapp.records.draft import Draft, new_record, new_revision
    from memoryapp.scopes.locks import locked
    from memoryapp.search import embedder

    now = timezone.now()
    actor = Actor.of(add_person(tenant="benchmark", handle=f"person-{next(_people)}", role=None, email=None, now=now))
    texts = list({unmarked(record)[0] for group in groups for record in group} - _vectors.keys())
    _vectors.update(zip(texts, embedder.embed(texts), strict=True))
    drafts, chat = [], 0
    with locked(actor, PURPOSE) as pair:
        scope = pair.scope(shared=False)
        for group in groups:
            chat += 1
            for record in group:
                text, is_turn = unmarked(record)[0], record[0] in "<>"
                chat += not is_turn
                row = new_record(scope, kind="message" if is_turn else "report", now=now)
                row.conversation = f"chat-{chat}" if is_turn else None
                origin = "model" if record[0] == "<" else "person"
                revision = new_revision(actor, "created", now, text=text, origin=origin, said_at=now)
                drafts.append(Draft(row, revision, [], vector=_vectors[text]))
        store.add_records(scope, drafts, now)
    return scope, [draft.record.id for draft in drafts]


def errors(about: str, records: list[str]) -> Iterator[str]:
    from memoryapp.forgetting.descriptions import fitting

    filler = lines("filler")
    scope, ids = stored(filler, records)
    matches = fitting(scope, about)
    for record_id, record in zip(ids, filler + records, strict=True):
        text, expected = unmarked(record)
        found = [(match.start, match.end) for match in matches if match.record == record_id]
        if taken(text, found) != taken(text, expected):
            yield f"{record} -> {[text[start:end] for start, end in found]}"


def measure(half: str, *, show_errors: bool) -> None:
    results = defaultdict(list)
    for line in lines(half):
        kind, about, *records = line.split(" | ")
        wrong = list(errors(about, records))
        results[kind].append(not wrong)
        if wrong and show_errors:
            print(f"{kind}: {about}", *wrong, sep="\n    ")
    results["all"] = [exact for kind in list(results.values()) for exact in kind]
    print(f"| {half} | Exact |\n|---|---|")
    for kind, exact in results.items():
        print(f"| {kind} | {sum(exact)} of {len(exact)} |")


def measure_topics() -> None:
    from memoryapp.search.topics import topics_of

    cases = [line.split(" | ") for line in lines("topics")]
    wanted = [set(labels.split(", ")) - {"-"} for labels, _ in cases]
    found = topics_of([text for _, text in cases])
    right = sum(len(one & other) for one, other in zip(wanted, found, strict=True))
    exact = sum(one == other for one, other in zip(wanted, found, strict=True))
    print(f"Topics: {right} of {sum(map(len, wanted))} labels found, {sum(map(len, found)) - right} others given;")
    print(f"{exact} of {len(cases)} sentences exact.")


def measure_speed() -> None:
    """Time descriptions among 10,000 turns of two sentences. A tenth are from the cases, and the others are filler."""
    from memoryapp.forgetting.descriptions import fitting

    personal = [record for half in ("tuning", "held_out") for line in lines(half) for record in line.split(" | ")[2:]]
    filler = [unmarked(record)[0] for record in lines("filler")]
    pairs, own = cycle(f"> {one} {other}" for one in filler for other in filler), cycle(personal)
    turns = [next(pairs) if at % 10 else f"> {unmarked(next(own))[0]} {filler[at % 29]}" for at in range(10_000)]
    scope, _ = stored(*(list(islice(turns, at, at + 20)) for at in range(0, len(turns), 20)))
    fitting(scope, "my religion")
    for about in TIMED:
        started = time.process_time()
        matches = fitting(scope, about)
        print(f"| {about} | {len(matches)} | {time.process_time() - started:.1f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halves", nargs="*", help="the files of cases to run")
    parser.add_argument("--errors", action="store_true", help="also print each record that a case gets wrong")
    parser.add_argument("--no-judge", action="store_true")
    parser.add_argument("--no-models", action="store_true", help="use neither the judge nor the embedding model")
    parser.add_argument("--topics", action="store_true", help="measure the sorting of sentences into topics")
    parser.add_argument("--speed", action="store_true", help="time a few descriptions among 10,000 turns")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("WELLKEPT_DATABASE_URL", None)
        os.environ.update(WELLKEPT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        if options.no_judge or options.no_models:
            os.environ["WELLKEPT_JUDGE_MODEL"] = "none"
        if options.no_models:
            os.environ["WELLKEPT_EMBEDDING_MODEL"] = "none"
        django.setup()
        from django.core.management import call_command
        from django.db import connection

        from memoryapp.llm import judge

        call_command("migrate", verbosity=0)
        connection.cursor().execute("PRAGMA synchronous=OFF")
        judge.download()
        print(f"The judge is {judge.state()}.")
        for half in options.halves:
            measure(half, show_errors=options.errors)
        if options.topics:
            measure_topics()
        if options.speed:
            measure_speed()


if __name__ == "__main__":
    main()
