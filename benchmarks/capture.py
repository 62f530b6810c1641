"""Measures how many stated facts become memories with no language model, and how many other turns make none.

python benchmarks/capture.py held_out [--no-models] [--errors]

A case is a line. Turns are parted by " | ", the assistant's begin with "A: ", and the last is the one that is read.
After " => " come the words that its memories must hold, parted by ";". A line with none must make no memory.
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import django

CASES = Path(__file__).with_name("capture_cases")


def cases(split: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield each case's kind, its turns and the words that are wanted."""
    kind = ""
    for line in (CASES / f"{split}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            kind = line[2:]
            continue
        said, _, wanted = line.replace("\\n", "\n").partition(" => ")
        yield kind, said.split(" | "), wanted.split("; ") if wanted else []


def memories_from(turns: list[str]) -> list[str]:
    from memoryapp.extraction import own_words
    from memoryapp.text import authorship

    playing, reply, previous = False, "", ""
    for turn in turns[:-1]:
        if turn.startswith("A: "):
            reply = turn[3:]
        else:
            playing, reply, previous = authorship.plays_after(turn, playing=playing), "", turn
    return [fact.text for fact in own_words.read(turns[-1], own_words.Setting(playing, reply, previous)).facts]


def measure(split: str, *, errors: bool) -> None:
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for kind, turns, wanted in cases(split):
        found = memories_from(turns)
        marks = [any(words in text for text in found) for words in wanted] or [not found]
        for name in (kind, "ALL FACTS CAPTURED" if wanted else "ALL OTHER TURNS WITH NO MEMORY"):
            right[name] += sum(marks)
            total[name] += len(marks)
        if errors and not all(marks):
            print(f"  {kind}: {turns} gave {found}")
    for name in sorted(total, key=str.isupper):
        print(f"{split}, {name}: {right[name]} of {total[name]} ({right[name] / total[name]:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("splits", nargs="+", choices=sorted(path.stem for path in CASES.glob("*.txt")))
    parser.add_argument("--no-models", action="store_true", help="do without the embedding model")
    parser.add_argument("--errors", action="store_true", help="show each case that goes wrong")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder:
        os.environ.update(WELLKEPT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        if options.no_models:
            os.environ["WELLKEPT_EMBEDDING_MODEL"] = "none"
        django.setup()
        for split in options.splits:
            measure(split, errors=options.errors)


if __name__ == "__main__":
    main()
