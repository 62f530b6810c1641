"""How often the checks on a model's write are wrong, on model-labelled cases.

python benchmarks/write_checks.py [--errors HALF] [--judge MODEL]
"""

import argparse
import math
import re
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from memoryapp.llm import judge
from memoryapp.project.environment import Environment
from memoryapp.records import review_policy

CASES = Path(__file__).parent / "write_cases"
HALVES = ("held_out", "tuning")
Z = 1.96


def write(text: str, sources: list[str], quote: str | None, kind: str) -> review_policy.Write:
    return review_policy.Write(
        kind=kind,
        origin="model",
        text=text,
        qualifications=[],
        quote=quote,
        bases=[review_policy.ParentText(source, [], owners_message=True, speaker="alice") for source in sources],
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


def retellings(half: str, kind: str) -> Iterator[tuple[bool, review_policy.Write]]:
    """Yield each retelling as a quoted `report` or a caller's `summary`, with whether it is faithful."""
    for line in (CASES / f"retellings.{half}.txt").read_text(encoding="utf-8").splitlines()[1:]:
        marked, unfaithful, faithful = line.split(" | ")
        said = re.sub(r"[][]", "", marked)
        [quote] = re.findall(r"\[(.*)]", marked) or [said]
        for text in (unfaithful, faithful):
            yield text == faithful, write(text, [said], None if kind == "summary" else quote, kind)


def rate(errors: int, total: int) -> str:
    """With its 95% Wilson interval."""
    centre = (errors + Z**2 / 2) / (total + Z**2)
    spread = Z * math.sqrt(errors * (total - errors) / total + Z**2 / 4) / (total + Z**2)
    return f"{errors} of {total}, {errors / total:.0%} ({max(0, centre - spread):.0%} to {centre + spread:.0%})"


def report_retellings(kind: str, half: str, *, errors: bool) -> None:
    checked = [(faithful, told, review_policy.verdict_on(told)) for faithful, told in retellings(half, kind)]
    held = [not verdict.active for faithful, _, verdict in checked if not faithful]
    active = [verdict.active for faithful, _, verdict in checked if faithful]
    print(f"| `{kind}` | {half} | {rate(sum(held), len(held))} | {rate(sum(active), len(active))} |")
    for faithful, told, verdict in checked:
        if errors and faithful != verdict.active:
            print(told.bases[0].text, told.text, verdict.findings, sep=" | ")


def report_flag(flag: str, half: str, *, errors: bool) -> None:
    checked = [
        (label, review_policy.verdict_on(told), line) for label, told, line in cases(CASES / f"{flag}.{half}.txt")
    ]
    positives = sum(label for label, _, _ in checked)
    missed = [(verdict, line) for label, verdict, line in checked if label and flag not in verdict.findings.flags]
    alarms = [line for label, verdict, line in checked if not label and flag in verdict.findings.flags]
    rates = f"{rate(len(missed), positives)} | {rate(len(alarms), len(checked) - positives)}"
    print(f"| `{flag}` | {half} | {rates} | {sum(verdict.active for verdict, _ in missed)} |")
    if errors:
        print(*(line for _, line in missed), *alarms, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", choices=HALVES, help="also print each case of that half that comes out wrong")
    parser.add_argument("--judge", default=Environment.model_fields["JUDGE_MODEL"].default, help="a model, or none")
    arguments = parser.parse_args()
    settings.configure(JUDGE_MODEL=arguments.judge)
    judge.download()
    if judge.state() != "off" and not judge.available():
        raise SystemExit("The judge could not be loaded.")
    print("| Written as | Cases | Unfaithful, held | Faithful, active |\n|---|---|---|---|")
    for kind in ("report", "summary"):
        for half in HALVES:
            report_retellings(kind, half, errors=half == arguments.errors)
    print("\n| Check | Cases | Missed | False alarms | Missed, and active at once |\n|---|---|---|---|---|")
    for flag in (review_policy.QUALIFICATION_LOST, review_policy.SENSITIVE):
        for half in HALVES:
            report_flag(flag, half, errors=half == arguments.errors)


if __name__ == "__main__":
    main()
