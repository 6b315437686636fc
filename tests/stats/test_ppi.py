import csv
import random
from math import sqrt

import pytest
from sandbox import SHARED_DATA, needs_shared_data

from evh.stats.distributions import Z
from evh.stats.ppi import Drawn, corrected_difference, corrected_mean, fit


def split(pairs, n, chance):
    """Pairs of the judge's value and the label, as a sample of n and the rest."""
    picked = set(chance.sample(range(len(pairs)), n))
    drawn = [Drawn(pairs[at][0], pairs[at][1], pairs[at][1]) for at in picked]
    return drawn, [judged for at, (judged, _) in enumerate(pairs) if at not in picked]


@needs_shared_data
@pytest.mark.slow
@pytest.mark.parametrize("n", [10, 30, 100, 300])
def test_the_interval_holds_the_crowds_share_on_llmfao(n):
    with (SHARED_DATA / "llmfao/left-wins.csv").open() as file:
        rows = list(csv.DictReader(file))
    pairs = [(int(row["gpt4_prefers_left"]), int(row["crowd_prefers_left"])) for row in rows]
    chance = random.Random(n)
    intervals = [corrected_mean(*split(pairs, n, chance), (0, 1))[1] for _ in range(1000)]
    held = sum(low <= 521 / 2139 <= high for low, high in intervals) / 1000
    assert held >= 0.93


@pytest.mark.slow
def test_the_textbook_form_agrees_with_ppi_python():
    ppi = pytest.importorskip("ppi_py", reason="ppi-python is absent")
    from numpy import array

    chance = random.Random(1)
    for n, noise in [(30, 0.1), (100, 0.3), (300, 1), (50, 5)]:
        truth = [chance.random() for _ in range(1000)]
        drawn, rest = split([(y + chance.gauss(0.2, noise), y) for y in truth], n, chance)
        judged, labels, _ = zip(*drawn, strict=True)
        found, given = fit(judged, labels, rest), (array(labels), array(judged), array(rest))
        reach = Z * sqrt(found.squares / n**2 + found.of_rest)
        theirs = [end.item() for end in ppi.ppi_mean_ci(*given, alpha=0.05)]
        assert [found.value - reach, found.value + reach] == pytest.approx(theirs)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "flips"), [(30, 0.1), (30, 0.4), (100, 0.2)])
def test_arms_that_only_the_judge_tells_apart_are_seldom_separated(n, flips):
    chance, alarms = random.Random(n), 0
    for _ in range(1000):
        true = chance.choices((-1, 0, 1), (flips / 2, 1 - flips, flips / 2), k=300)
        pairs = [(1 if chance.random() < 0.2 else y, y) for y in true]
        alarms += corrected_difference(*split(pairs, n, chance), 1).p < 0.05
    assert alarms <= 60


def test_a_judge_that_says_nothing_leaves_the_labels_mean():
    value, (low, high) = corrected_mean([Drawn(5, y, y) for y in range(1, 11)], [5] * 90, (1, 10))
    assert (value, low + high) == (5.5, pytest.approx(11))
