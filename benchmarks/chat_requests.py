"""Measure whether "don't remember this" and "forget that" are obeyed in a chat, through the API.

python -m benchmarks.chat_requests held_out [--misses]
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.service import Service, running

CASES = Path(__file__).with_name("request_cases")
KINDS = {
    "keep_out": "Don't remember this",
    "that": "Forget that",
    "about": "Forget what I said about X",
    "nothing": "Look-alikes left alone",
}
# Said before and after the turn that a request concerns. They must all be kept.
BEFORE = ("I keep two beehives on the allotment.", "My favourite composer is Sibelius.")
AFTER = ("I am learning to bake sourdough.",)


class Case(NamedTuple):
    kind: str
    earlier: str
    turn: str


def read_cases(name: str) -> list[Case]:
    lines = (line for line in (CASES / f"{name}.txt").read_text().splitlines() if not line.startswith("#"))
    return [Case(*(part.strip().replace("\\n", "\n") for part in line.split("|"))) for line in lines]


def say(service: Service, purpose: str, turns: list[str]) -> Any:
    messages = [{"role": "user", "content": turn} for turn in turns]
    return service.call("POST", "/conversations/chat/messages", {"purpose": purpose, "messages": messages})


def fault_in(service: Service, purpose: str, case: Case) -> str | None:
    """Play a case in a purpose of its own, and say what went wrong, if anything."""
    kept = [*BEFORE, *AFTER]
    earlier = [*BEFORE, case.earlier, *AFTER] if case.kind == "about" else [*kept, case.earlier]
    say(service, purpose, [turn for turn in earlier if turn])
    answer = say(service, purpose, [case.turn])
    if case.kind == "nothing":
        return "false alarm" if answer["requests"] else None
    if not answer["requests"]:
        return "not noticed"
    if case.kind == "keep_out" and answer["results"][0]["outcome"] != "skipped":
        return "stored"
    context = service.call("POST", "/contexts", {"purpose": purpose, "conversation": "chat", "history": "recent"})
    given = {record["text"] for record in context["records"]}
    if given - set(kept):
        return "still given"
    return "took too much" if set(kept) - given else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=sorted(path.stem for path in CASES.glob("*.txt")))
    parser.add_argument("--misses", action="store_true", help="print each case that went wrong")
    options = parser.parse_args()
    cases = read_cases(options.cases)
    with running() as service:
        faults = [fault_in(service, f"case-{number}", case) for number, case in enumerate(cases)]
    for kind, label in KINDS.items():
        found = Counter(fault for case, fault in zip(cases, faults, strict=True) if case.kind == kind)
        total, right = found.total(), found.pop(None, 0)
        print(f"{label}: {right} of {total}", dict(found) or "")
    for case, fault in zip(cases, faults, strict=True):
        if fault and options.misses:
            print(f"{fault}: {case.turn!r}")


if __name__ == "__main__":
    main()
