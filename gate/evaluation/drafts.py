"""What a draft keeps of its comparison with the present instructions."""

from gate.evaluation import report
from gate.evaluation.comparison import COLLAPSE, Comparison
from gate.evaluation.results import Count, Run, tally
from gate.policies.drafts import Evaluation, Score


def evaluation_of(present: Run, draft: Run, comparison: Comparison, policy_version: int) -> Evaluation:
    before, after = (tally(run.cases.values(), "judgment") for run in (present, draft))
    return Evaluation(
        policy_version=policy_version,
        started_at=present.started_at,
        provider=draft.versions["provider"],
        model=draft.versions["model"],
        repeat=draft.repeat,
        cases=list(draft.cases),
        scores=[_score(check, before[check], after[check]) for check in before if check in after],
        regressions=[str(regression) for regression in comparison.regressions],
        failures=_failures(present, draft, comparison),
    )


def _failures(present: Run, draft: Run, comparison: Comparison) -> list[str]:
    """A comparison that could not have shown a regression is not passed."""
    found = [f"{failure} under the present instructions" for failure in report.failures(present, None)]
    if draft.repeat < COLLAPSE:
        found.append(f"each question must be asked at least {COLLAPSE} times for a drop in one case to show")
    elif not any(difference.earlier.passed >= COLLAPSE for difference in comparison.tested):
        found.append(f"the present instructions passed no judgment {COLLAPSE} times, so no drop could show")
    return report.failures(draft, comparison) + found


def _score(check: str, present: Count, draft: Count) -> Score:
    return Score(
        check=check,
        present_passed=present.passed,
        present_total=present.total,
        draft_passed=draft.passed,
        draft_total=draft.total,
    )
