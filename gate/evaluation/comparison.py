"""Two runs side by side, and which of their differences are more than noise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from accounts.errors import Invalid
from gate.evaluation import statistics
from gate.evaluation.cases import CaseFile
from gate.evaluation.results import STEADY, CaseResult, Count, Run, tally

FALSE_ALARMS = 0.05
# So many passes that turn into so many failures are a regression in a suite of any size. It is the default --repeat.
COLLAPSE = 5
ALL_CASES = "all cases"


@dataclass(frozen=True)
class Difference:
    case: str
    check: str
    earlier: Count
    later: Count

    def __str__(self) -> str:
        counts = " -> ".join(f"{count.passed}/{count.total}" for count in (self.earlier, self.later))
        return f"{self.case}, {self.check}: {counts}"

    @property
    def change(self) -> float:
        return self.later.passed / self.later.total - self.earlier.passed / self.earlier.total

    @property
    def chance(self) -> float:
        return statistics.chance_of_drop(self.earlier, self.later)

    @property
    def collapsed(self) -> bool:
        return self.change == -1 and min(self.earlier.total, self.later.total) >= COLLAPSE


@dataclass(frozen=True)
class Comparison:
    # Each judgment, in each case and over all of them.
    tested: list[Difference]
    # Where a judgment collapsed in a part of a case: under one wish, or on one side of the correction.
    collapsed_parts: list[Difference]
    left_out: list[str]
    reinstructed: list[str]

    @property
    def differences(self) -> list[Difference]:
        return self.tested + self.collapsed_parts

    @cached_property
    def threshold(self) -> float:
        return statistics.threshold(((each.earlier, each.later) for each in self.tested), FALSE_ALARMS)

    @cached_property
    def regressions(self) -> list[Difference]:
        return [each for each in self.differences if each.collapsed or each.chance <= self.threshold]


def comparable(earlier: Run, later: Mapping[str, CaseFile | CaseResult]) -> list[str]:
    """Return the names of the cases that differ in nothing but their instructions, or refuse if there are none."""
    names = [name for name, case in earlier.cases.items() if name in later and _same_case(case, later[name])]
    if not names:
        raise Invalid("The two runs have no case in common with the same content, so they cannot be compared.")
    return names


def _same_case(earlier: CaseResult, later: CaseFile | CaseResult) -> bool:
    bare = earlier.digest_without_instructions
    return earlier.digest == later.digest or (bare is not None and bare == later.digest_without_instructions)


def compare(earlier: Run, later: Run) -> Comparison:
    names = comparable(earlier, later.cases)
    groups = ({ALL_CASES: names} if len(names) > 1 else {}) | {name: [name] for name in names}
    tested = []
    for label, group in groups.items():
        before, after = (tally((run.cases[name] for name in group), "judgment") for run in (earlier, later))
        tested += [Difference(label, check, before[check], after[check]) for check in before if check in after]
    suspects = [each for each in tested if each.case != ALL_CASES and _may_hide_collapse(each)]
    parts = [part for each in suspects for part in _collapsed_parts(each, earlier, later)]
    return Comparison(
        tested,
        parts,
        left_out=sorted({*earlier.cases, *later.cases} - set(names)),
        reinstructed=[name for name in names if _reinstructed(earlier.cases[name], later.cases[name])],
    )


def _reinstructed(earlier: CaseResult, later: CaseResult) -> bool:
    return len({earlier.instructions, later.instructions} - {None}) > 1


def _may_hide_collapse(whole: Difference) -> bool:
    return not whole.collapsed and min(whole.earlier.passed, whole.later.total - whole.later.passed) >= COLLAPSE


def _collapsed_parts(whole: Difference, earlier: Run, later: Run) -> Iterator[Difference]:
    before, after = (_tally_parts(run.cases[whole.case], whole.check) for run in (earlier, later))
    # Where one wish already failed now and then, a bad run under another is too likely to be chance.
    unsteady = {side for (side, _), count in before.items() if count.passed < count.total}
    for (side, wish), count in before.items():
        if side not in unsteady and (side, wish) in after:
            part = Difference(f"{whole.case}{side}{wish}", whole.check, count, after[side, wish])
            if part.collapsed:
                yield part


def _tally_parts(case: CaseResult, check: str) -> dict[tuple[str, str], Count]:
    """Count a judgment's passes by side of the correction and by wish, each as the report words it."""
    counts: dict[tuple[str, str], Count] = {}
    has_correction = any(trial.corrected for trial in case.trials)
    for trial, outcome in case.judged_trials():
        if outcome.check == check:
            side = f" {'after' if trial.corrected else 'before'} its correction" if has_correction else ""
            part = (side, "" if check == STEADY else f' under "{trial.wish}"')
            passed, total = counts.get(part, (0, 0))
            counts[part] = Count(passed + (outcome.fault is None), total + 1)
    return counts
