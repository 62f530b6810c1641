"""Two runs side by side, and which of their differences are more than noise."""

from dataclasses import dataclass

from accounts.errors import Invalid
from gate.evaluation.results import Count, Run, tally
from gate.evaluation.statistics import chance_of_drop

FALSE_ALARMS = 0.05
ALL_CASES = "all cases"


@dataclass(frozen=True)
class Difference:
    case: str
    check: str
    earlier: Count
    later: Count

    @property
    def change(self) -> float:
        return self.later.passed / self.later.total - self.earlier.passed / self.earlier.total

    @property
    def chance(self) -> float:
        return chance_of_drop(self.earlier, self.later)


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    left_out: list[str]

    @property
    def threshold(self) -> float:
        """Every judgment is tested in every case, so each test gets a share of the false alarms (Bonferroni)."""
        return FALSE_ALARMS / max(1, len(self.differences))

    @property
    def regressions(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.chance <= self.threshold]


def comparable(earlier: Run, digests: dict[str, str]) -> list[str]:
    """Return the names of the cases that the earlier run had with the same content, or refuse if there are none."""
    names = [name for name, case in earlier.cases.items() if digests.get(name) == case.digest]
    if not names:
        raise Invalid("The two runs have no case in common with the same content, so they cannot be compared.")
    return names


def compare(earlier: Run, later: Run) -> Comparison:
    names = comparable(earlier, {name: case.digest for name, case in later.cases.items()})
    groups = ({ALL_CASES: names} if len(names) > 1 else {}) | {name: [name] for name in names}
    differences = []
    for label, group in groups.items():
        before, after = (tally((run.cases[name] for name in group), "judgment") for run in (earlier, later))
        differences += [Difference(label, check, before[check], after[check]) for check in before if check in after]
    return Comparison(differences, left_out=sorted({*earlier.cases, *later.cases} - set(names)))
