"""The sign-flip test and the corrections for making many tests, which SQL cannot express."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

SIGNIFICANCE = 0.05
_EFFORT_PER_TEST = 2_000_000_000
"""Bit operations, which take about a tenth of a second."""
_EFFORT_IN_ALL = 100 * _EFFORT_PER_TEST
_LEAST_EFFORT = _EFFORT_PER_TEST // 100
_COARSEST_SCALE = 500


def sign_flip_test(differences: Mapping[Fraction, int], n_tests: int = 1) -> tuple[float, bool]:
    """The two-sided p-value of paired differences, given with how often each occurs, and whether it is exact.

    It is the share of the ways to sign the differences whose sum is as far from zero as the one seen. With one attempt
    a side, that is McNemar's exact test. Where counting is too slow for `n_tests` such tests, the differences are
    rounded, or if there are many, their sum is taken to be normal.
    """
    scale = math.lcm(*(change.denominator for change in differences))
    steps = {change.numerator * (scale // change.denominator): n for change, n in differences.items() if change}
    if not steps:
        return 1.0, True
    unit, largest = math.gcd(*steps), max(map(abs, steps))
    effort = min(max(_EFFORT_IN_ALL // n_tests, _LEAST_EFFORT), _EFFORT_PER_TEST)
    affordable = effort // sum(steps.values()) ** 3
    if largest // unit <= affordable:
        return _counted([step // unit for step, n in steps.items() for _ in range(n)]), True
    if affordable >= _COARSEST_SCALE:
        return _counted([round(step / largest * affordable) for step, n in steps.items() for _ in range(n)]), False
    distance = max(abs(sum(step * n for step, n in steps.items())) - unit, 0)  # less half the gap between sums
    return math.erfc(math.sqrt(distance**2 / (2 * sum(step**2 * n for step, n in steps.items())))), False


def _counted(steps: Sequence[int]) -> float:
    """One integer holds the number of subsets with each sum, `width` bits a sum, so that a shift adds a step to all."""
    smaller = min(sum(step for step in steps if step > 0), -sum(step for step in steps if step < 0))
    width = len(steps) + 1
    no_larger = (1 << width * (smaller + 1)) - 1
    subsets = 1
    for size in sorted(map(abs, steps)):
        if size <= smaller:
            subsets = (subsets + (subsets << width * size)) & no_larger
    n_as_extreme = subsets % ((1 << width) - 1)  # the sum of the digits, in base 2 ** width
    return min(2 * n_as_extreme / (1 << len(steps)), 1.0)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, in the order given. A null is no test, and is not counted."""
    return _stepped_down(p_values, lambda n_left: n_left)


def step_down_from_leader(p_values: Sequence[float | None]) -> list[float | None]:
    """Correct the tests of a leader against each other system, given that the leader was picked from the same data.

    Systems leave the running one at a time, the most clearly beaten first, as in a model confidence set (Hansen, Lunde
    and Nason, 2011). Any of those still in it could have come first by luck, so each step takes Bonferroni's bound over
    the pairs among them. Systems that are already beaten cost nothing, and the last rival's test stands as it is.
    """
    return _stepped_down(p_values, lambda n_left: math.comb(n_left + 1, 2))


def _stepped_down(p_values: Sequence[float | None], factor: Callable[[int], int]) -> list[float | None]:
    """From the smallest up, each is multiplied by the `factor` for the number left, and is no less than the last."""
    tests = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for n_before, (p, index) in enumerate(tests):
        corrected[index] = highest = min(max(highest, p * factor(len(tests) - n_before)), 1.0)
    return corrected
