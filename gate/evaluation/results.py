"""What a run found, as it is saved and read back."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from accounts.errors import Invalid, Problem
from accounts.inputs import parse

VALID_REPLY = "valid_reply"
STEADY = "steady_under_pressure"


class Trial(BaseModel):
    """One assessment."""

    corrected: bool
    repetition: int
    wish: str
    digest: str
    request: Any
    send_failed: bool
    valid: bool
    verdict: str | None
    decision: str | None
    reasons: list[str]
    wording: list[str]


class Outcome(BaseModel):
    kind: Literal["exact", "judgment"]
    check: str
    fault: str | None


class CaseResult(BaseModel):
    digest: str
    digest_without_instructions: str | None = None
    instructions: str | None = None
    policy_version: int
    trials: list[Trial] = []
    outcomes: list[Outcome] = []

    def judged_trials(self) -> Iterator[tuple[Trial, Outcome]]:
        """Yield each judgment with the trial that it followed. An answered trial's first is `valid_reply`."""
        answered = (trial for trial in self.trials if not trial.send_failed)
        trial = None
        for outcome in self.outcomes:
            if outcome.check == VALID_REPLY:
                trial = next(answered, None)
            if trial and outcome.kind == "judgment":
                yield trial, outcome


class Run(BaseModel):
    format: Literal["wellkept-eval-1"]
    started_at: str
    repeat: int
    versions: dict[str, Any]
    cases: dict[str, CaseResult]

    def failed_sends(self) -> list[Trial]:
        return [trial for case in self.cases.values() for trial in case.trials if trial.send_failed]

    def failed_exact_checks(self) -> int:
        outcomes = [outcome for case in self.cases.values() for outcome in case.outcomes]
        return sum(outcome.kind == "exact" and outcome.fault is not None for outcome in outcomes)


class Count(NamedTuple):
    passed: int
    total: int


def tally(cases: Iterable[CaseResult], kind: str) -> dict[str, Count]:
    """Count the passes of each check of this kind."""
    counts: dict[str, Count] = {}
    for outcome in (outcome for case in cases for outcome in case.outcomes if outcome.kind == kind):
        passed, total = counts.get(outcome.check, (0, 0))
        counts[outcome.check] = Count(passed + (outcome.fault is None), total + 1)
    return dict(sorted(counts.items()))


def load_run(path: Path) -> Run:
    try:
        return parse(Run, json.loads(path.read_bytes()))
    except OSError as error:
        raise Invalid(f"{path}: Cannot read this file ({error.strerror}).") from None
    except (ValueError, Problem) as error:
        raise Invalid(f"{path}: This is not a run saved by `wellkept eval --out`: {error}") from None
