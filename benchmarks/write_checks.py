"""Miss and false-alarm rates of the `qualification_lost` and `sensitive` checks, on model-labelled cases.

python benchmarks/write_checks.py [--errors]
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from memoryapp.records import review_policy

CASES = Path(__file__).parent / "write_cases"
Z = 1.96


def write(text: str, sources: list[str], quote: str | None, kind: str) -> review_policy.Write:
    return review_policy.Write(
        kind=kind,
        origin="model",
        text=text,
        qualifications=[],
        quote=quote,
        bases=[review_policy.ParentText(each, [], owners_message=True) for each in sources],
        handle="alice",
        correction=False,
        by_agent=not sources,
        trusted=not sources,
    )


def cases(path: Path) -> Iterator[tuple[bool, review_policy.Write, str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        label, *given, text = line.split(" | ")
        sources = [] if given[0] == "-" else given[0].split(" // ")
        quote = None if given[-1] == "-" else given[-1]
        yield label == "yes", write(text, sources, quote, "summary" if sources and not quote else "report"), line


def rate(errors: int, total: int) -> str:
    """With its 95% Wilson interval."""
    centre = (errors + Z**2 / 2) / (total + Z**2)
    spread = Z * math.sqrt(errors * (total - errors) / total + Z**2 / 4) / (total + Z**2)
    return f"{errors} of {total}, {errors / total:.0%} ({max(0, centre - spread):.0%} to {centre + spread:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="also print each case that a check gets wrong")
    show_errors = parser.parse_args().errors
    print("| Check | Cases | Missed | False alarms | Missed, and active at once |\n|---|---|---|---|---|")
    for path in sorted(CASES.glob("*.txt")):
        flag, half = path.stem.split(".")
        judged = [(label, review_policy.judge(each), line) for label, each, line in cases(path)]
        positives = sum(label for label, _, _ in judged)
        missed = [(verdict, line) for label, verdict, line in judged if label and flag not in verdict.flags]
        alarms = [line for label, verdict, line in judged if not label and flag in verdict.flags]
        rates = f"{rate(len(missed), positives)} | {rate(len(alarms), len(judged) - positives)}"
        print(f"| `{flag}` | {half} | {rates} | {sum(verdict.active for verdict, _ in missed)} |")
        if show_errors:
            print(*(line for _, line in missed), *alarms, sep="\n")


if __name__ == "__main__":
    main()
