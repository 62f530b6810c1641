"""Confidence intervals and significance for counts of passes."""

from collections.abc import Iterable
from itertools import accumulate, groupby, pairwise
from math import comb, sqrt
from statistics import NormalDist

from gate.evaluation.results import Count

Z_95 = NormalDist().inv_cdf(0.975)


def wilson(count: Count) -> tuple[float, float]:
    """The 95% Wilson score interval of the pass rate."""
    passed, total = count
    centre = passed + Z_95**2 / 2
    spread = Z_95 * sqrt(passed * (total - passed) / total + Z_95**2 / 4)
    return max(0, (centre - spread) / (total + Z_95**2)), min(1, (centre + spread) / (total + Z_95**2))


def chance_of_drop(earlier: Count, later: Count) -> float:
    """Fisher's exact test, one-sided: how often the later run would pass this few, were both runs alike."""
    return _possible_chances(earlier, later)[later.passed]


def threshold(pairs: Iterable[tuple[Count, Count]], false_alarms: float) -> float:
    """Return the highest p at which the chances of a false alarm, summed over all the tests, stay in `false_alarms`.

    This is Bonferroni's bound for discrete tests. Each is charged only the chance that it has of reaching that p, so a
    judgment that passed every time in both runs costs nothing, and steady cases do not hide one that changed.
    """
    steps = sorted(
        (chance, chance - below) for pair in pairs for below, chance in pairwise([0.0, *_possible_chances(*pair)])
    )
    highest = spent = 0.0
    for chance, tied in groupby(steps, key=lambda step: step[0]):
        spent += sum(cost for _, cost in tied)
        # Two runs of three can give exactly 1 in 20, which is no evidence yet.
        if spent >= false_alarms:
            break
        highest = chance
    return highest


def _possible_chances(earlier: Count, later: Count) -> list[float]:
    """Return the p for each number of passes that the later run could have had, of those in both runs."""
    passes = earlier.passed + later.passed
    fewest = max(0, passes - earlier.total)
    possible = range(fewest, min(passes, later.total) + 1)
    ways = accumulate(comb(later.total, few) * comb(earlier.total, passes - few) for few in possible)
    every_way = comb(earlier.total + later.total, passes)
    return [0.0] * fewest + [each / every_way for each in ways]
