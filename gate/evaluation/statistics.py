"""Confidence intervals and significance for counts of passes."""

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
    passes = earlier.passed + later.passed
    ways = sum(comb(later.total, few) * comb(earlier.total, passes - few) for few in range(later.passed + 1))
    return ways / comb(earlier.total + later.total, passes)
