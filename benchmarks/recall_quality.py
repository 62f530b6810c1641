"""Evidence recall@10 on LoCoMo, through the HTTP API of a server that this script starts.

Get the data from the snap-research/LoCoMo repository (CC BY-NC 4.0). docs/measurements/search-quality.md describes
the method.
"""

import argparse
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.service import Service, running

LIMIT = 10
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
Turn = tuple[int, int]


@dataclass(frozen=True)
class Result:
    scope: str
    category: int
    recall: float
    seconds: float


def load(path: Path) -> list[dict[str, Any]]:
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    return [sample for file in files for sample in json.loads(file.read_text(encoding="utf-8"))]


def turn_ids(text: str) -> list[Turn]:
    return [(int(session), int(turn)) for session, turn in re.findall(r"D:?(\d+):(\d+)", text)]


def records(conversation: dict[str, Any], purpose: str) -> Iterator[tuple[Turn, dict[str, Any]]]:
    for session in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        at = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[session]:
            image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            record = {
                "purpose": purpose,
                "kind": "report",
                "text": f"{turn['speaker']}: {turn['text']}{image}",
                "source": {"speaker": turn["speaker"], "at": at.isoformat()},
                "conversation": session,
            }
            yield turn_ids(turn["dia_id"])[0], record


def questions(sample: dict[str, Any]) -> Iterator[tuple[str, int, set[Turn]]]:
    for entry in sample["qa"]:
        evidence = set(turn_ids(" ".join(entry["evidence"])))
        if evidence and entry["category"] in CATEGORIES:
            yield entry["question"], entry["category"], evidence


def measure(service: Service, sample: dict[str, Any], purpose: str) -> Iterator[Result]:
    turns = dict(records(sample["conversation"], purpose))
    ids = dict(zip(turns, service.store(list(turns.values())), strict=True))
    service.wait_until_indexed(purpose)
    for question, category, evidence in questions(sample):
        started = time.perf_counter()
        # With no profile, which would take some of the best records under a reason of its own.
        request = {"purpose": purpose, "query": question, "limit": LIMIT, "preferences": 0}
        context = service.call("POST", "/contexts", request)
        seconds = time.perf_counter() - started
        recalled = {record["id"] for record in context["records"] if record["reason"] == "relevant"}
        yield Result(purpose, category, fmean(ids.get(turn) in recalled for turn in evidence), seconds)


def report(results: list[Result]) -> None:
    groups = {name: [each for each in results if each.category == number] for number, name in CATEGORIES.items()}
    for each in results:
        groups.setdefault(each.scope, []).append(each)
    for name, group in {**groups, "all": results}.items():
        if group:
            print(f"{name:<12} {len(group):>5} questions   recall@{LIMIT} {fmean(each.recall for each in group):.1%}")
    print(f"median recall over HTTP: {median(each.seconds for each in results) * 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a LoCoMo JSON file, or a folder that holds one")
    parser.add_argument("--keywords-only", action="store_true", help="run with no embedding model")
    parser.add_argument("--reranker", default="none", metavar="MODEL", help="run with this reranker")
    arguments = parser.parse_args()
    try:
        samples = load(arguments.path)
        askable = any(list(questions(sample)) for sample in samples)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.path} cannot be read as LoCoMo data: {error}")
    if not askable:
        parser.error(f"{arguments.path} holds no LoCoMo questions")
    with running(
        RERANK_MODEL=arguments.reranker, **({"EMBEDDING_MODEL": "none"} if arguments.keywords_only else {})
    ) as service:
        report([result for at, sample in enumerate(samples) for result in measure(service, sample, f"locomo-{at}")])


if __name__ == "__main__":
    main()
