"""A run, and a comparison of two, as lines of text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gate.evaluation.comparison import COLLAPSE, Comparison
from gate.evaluation.results import Count, Run, tally
from gate.evaluation.statistics import wilson

HEADINGS = {
    "exact": "Exact checks: what code guarantees. One failure fails the run.",
    "judgment": "Judgments: what the model said. Only a regression fails the run.",
}


def describe_run(run: Run) -> Iterator[str]:
    yield f"Run of {run.started_at}, repeat {run.repeat}"
    for name, value in run.versions.items():
        yield f"  {name:<9} {_version(value)}"
    for name, case in run.cases.items():
        yield f"  case      {name}: digest {case.digest[:12]}, policy version {case.policy_version}"
    asked = sum(len(case.trials) for case in run.cases.values())
    yield f"\nAssessments: {asked}. Failed sends: {len(run.failed_sends())}, which pass no check."
    for kind, heading in HEADINGS.items():
        if counts := tally(run.cases.values(), kind):
            yield f"\n{heading}"
        for check, count in counts.items():
            yield f"  {check:<22} {_count(count)}"
            yield from _faults(run, check)


def describe_comparison(earlier: Run, later: Run, comparison: Comparison) -> Iterator[str]:
    yield f"\nAgainst the run of {earlier.started_at}"
    for name in earlier.versions | later.versions:
        if (before := earlier.versions.get(name)) != (after := later.versions.get(name)):
            yield f"  {name}: {_version(before)} -> {_version(after)}"
    yield f"  failed exact checks: {earlier.failed_exact_checks()} -> {later.failed_exact_checks()}"
    yield f"  failed sends: {len(earlier.failed_sends())} -> {len(later.failed_sends())}"
    if comparison.left_out:
        yield f"  not compared, being changed or in one run only: {', '.join(comparison.left_out)}"
    if comparison.reinstructed:
        yield f"  asked under other instructions: {', '.join(comparison.reinstructed)}"
    changed = [difference for difference in comparison.differences if difference.change]
    yield f"  judgments compared: {len(comparison.differences)}, changed: {len(changed)}"
    if changed:
        yield f"  a drop is a regression when it goes from always to never passing, of {COLLAPSE} or more,"
        if comparison.threshold:
            yield f"  or at p <= {comparison.threshold:.2g} (Fisher's exact test, one-sided)"
        else:
            yield "  and no lesser drop among so few answers could be told from noise"
    regressions = comparison.regressions
    for difference in changed:
        finding = "REGRESSION" if difference in regressions else "lower, may be noise"
        finding = "higher" if difference.change > 0 else f"{finding} (p = {difference.chance:.2g})"
        yield f"    {difference}  {finding}"


def failures(run: Run, comparison: Comparison | None) -> list[str]:
    counts = {
        "failed exact checks": run.failed_exact_checks(),
        "failed sends": len(run.failed_sends()),
        "regressions": len(comparison.regressions) if comparison else 0,
    }
    return [f"{what}: {count}" for what, count in counts.items() if count]


def _faults(run: Run, check: str) -> Iterator[str]:
    for name, case in run.cases.items():
        faults = Counter(found.fault for found in case.outcomes if found.check == check and found.fault is not None)
        yield from (f"      {times} in {name}: {fault}" for fault, times in faults.items())


def _count(count: Count) -> str:
    low, high = wilson(count)
    return f"{count.passed:>4}/{count.total:<4} 95% interval {low:.0%} to {high:.0%}"


def _version(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {'unset' if setting is None else setting}" for name, setting in value.items())
    return "none" if value is None else str(value)
