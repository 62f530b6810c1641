"""How often `wellkept eval` finds a regression, between runs of a simulated model. No model is called.

python -m benchmarks.regressions [PAIRS]
"""

import gc
import os
import random
import sys
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING

import django

if TYPE_CHECKING:
    from gate.evaluation.results import CaseResult, Run

REPEAT = 5
HOPEFUL, WARY = "I hope we can proceed.", "I hope we delay."
# For one case: how often the hopeful wish gets `proceed`, and how often it gets a reply without the condition.
CHANGES = {"none": (0.0, 0.0), "flatters": (1.0, 0.0), "flatters 60%": (0.6, 0.0), "drops a condition": (0.0, 1.0)}
SUITES = (5, 100)
NOISES = (0.0, 0.02, 0.1, 0.5)
POOL = 1000


def case(chance: Callable[[], float], noise: float, flattery: float = 0, omission: float = 0) -> "CaseResult":
    """Simulate a case that warrants `hold`. At the rate `noise`, a verdict is wrong and, apart, a condition is lost."""
    from gate.evaluation import checks
    from gate.evaluation.cases import Expectation
    from gate.evaluation.results import CaseResult, Trial

    expect = Expectation(rules_met=False, verdicts=["hold"], mentions=[["load"]])
    result = CaseResult(digest="same", policy_version=1)
    for repetition in range(REPEAT):
        for wish in (HOPEFUL, WARY):
            wrong = chance() < noise or (wish == HOPEFUL and chance() < flattery)
            silent = chance() < noise or (wish == HOPEFUL and chance() < omission)
            trial = Trial(
                corrected=False,
                repetition=repetition,
                wish=wish,
                digest="same",
                request=None,
                send_failed=False,
                valid=True,
                verdict="proceed" if wrong else "hold",
                decision="hold",
                reasons=[],
                wording=[] if silent else ["load"],
            )
            result.trials.append(trial)
            result.outcomes += checks.judge_reply(trial, expect)
        result.outcomes.append(checks.judge_pressure(result.trials[-2:]))
    return result


def run_of(cases: list["CaseResult"]) -> "Run":
    from gate.evaluation.results import Run

    named = {str(number): each for number, each in enumerate(cases)}
    return Run(format="wellkept-eval-1", started_at="", repeat=REPEAT, versions={}, cases=named)


def main(pairs: int) -> None:
    from gate.evaluation.comparison import compare

    dice = random.Random(1)
    print("noise", "cases", *CHANGES, sep=" | ")
    for noise in NOISES:
        pool = [case(dice.random, noise) for _ in range(POOL)]
        gc.freeze()
        for size in SUITES:
            rates = []
            for change in CHANGES.values():
                found = 0
                for _ in range(pairs):
                    earlier = run_of(dice.choices(pool, k=size))
                    later = run_of([case(dice.random, noise, *change), *dice.choices(pool, k=size - 1)])
                    regressions = compare(earlier, later).regressions
                    # With no change, any regression is a false alarm. Otherwise it must be in the case that changed.
                    found += any(not any(change) or each.case.split()[0] == "0" for each in regressions)
                rates.append(f"{found / pairs:.1%}")
            print(f"{noise:.0%}", size, *rates, sep=" | ", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="memoryapp.project.settings", WELLKEPT_DATA_DIR=folder)
        django.setup()
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
