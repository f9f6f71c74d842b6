import itertools
import random
import runpy
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from scipy import stats

from keepgate.gate import Rules, cases_needed, cost_allowance, detectable_gain, level_of, prospect
from keepgate.gate.bets import Bets
from keepgate.gate.signs import Walk, at_most, sign_test
from keepgate.gate.sums import Sums

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gate_errors.py"))
Scenario, judge = SIMULATION["Scenario"], SIMULATION["judge"]


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (6, 0), (3, 9), (50, 31), (2600, 2400)])
def test_the_sign_test_agrees_with_scipy(wins, losses):
    expected = stats.binomtest(wins, wins + losses, alternative="greater").pvalue
    assert sign_test(wins, losses) == pytest.approx(expected)
    assert at_most(losses, wins + losses, 0.3) == pytest.approx(stats.binom.cdf(losses, wins + losses, 0.3))


def test_bounds_on_a_rise_agree_with_scipy_when_the_baseline_is_constant():
    costs, sums = np.random.default_rng(0).lognormal(0, 0.3, 20), Sums()
    for cost in costs:
        sums.add(cost, 1.0)
    expected = stats.ttest_1samp(costs - 1, 0).confidence_interval(0.98)
    assert sums.rise(stats.norm.ppf(0.99)) == pytest.approx(tuple(expected), abs=0.001)


def test_the_walk_keeps_its_level_over_every_path():
    crossed = 0
    for signs in itertools.product((1, -1), repeat=12):
        walk = Walk(0.03)
        for step, sign in enumerate(signs, 1):
            walk.step(sign, step / 12)
        crossed += walk.crossed
    assert 0.02 < crossed / 2**12 <= 0.03


def test_bets_keep_their_level_over_every_path_of_a_skewed_difference():
    chance = 0.0
    for path in itertools.product((0.5, -1.0), repeat=10):
        bets = Bets(0.05, 0.02)
        for step, value in enumerate(path):
            bets.add(value, 10 - step)
        wins = path.count(0.5)
        chance += (bets.low >= 0) * (2 / 3) ** wins * (1 / 3) ** (10 - wins)
    assert 0 < chance <= 0.05


def test_all_looks_share_five_percent():
    assert sum(map(level_of, range(1, 10_000))) == pytest.approx(0.05, abs=1e-5)
    assert cost_allowance(0.03, Rules()) == pytest.approx(0.25)
    assert cost_allowance(-0.03, Rules()) == 0.1


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("no gain", total=60),
        Scenario("skewed", graded=SIMULATION["skewed"], total=30),
        Scenario("just past the margin", -0.0201, cost=0.6, total=60),
        Scenario("hidden losses", hides=0.5, total=60),
    ],
    ids=lambda scenario: scenario.name,
)
def test_noise_is_seldom_released(scenario):
    released = sum(judge(scenario.rows(seed)).verdict == "released" for seed in range(300))
    assert released <= stats.binom.ppf(0.99, 300, 0.03)


def test_power_is_that_of_one_test_at_the_end():
    tables = [Scenario("gain", 0.1).rows(seed) for seed in range(150)]
    judgements = [judge(table) for table in tables]
    assert all((j.verdict == "released") == (j.gain.low > 0) for j in judgements)
    power = mean(judgement.verdict == "released" for judgement in judgements)
    assert power >= mean(map(SIMULATION["passes_at_the_end"], tables)) - 0.05


@pytest.mark.parametrize(("cost", "cases"), [(1, 60), (1, 120), (1.5, 240)])
def test_prospect_foresees_looks_at_an_uncertain_gain(cost, cases):
    draw, passed = random.Random(0), []
    for seed in range(120):
        judgement = judge(Scenario("uncertain", draw.gauss(0.16, 0.05), cost=cost).rows(seed))
        passed.append(judgement.verdict == "released" and judgement.cases <= cases)
    expected = prospect(0.16, 0.05, 1 / 3, cost - 1, 240, 0.03, Rules(), cases)
    assert mean(passed) == pytest.approx(expected, abs=0.11)


def test_cases_needed_give_the_power_asked_for():
    cases = cases_needed(0.1, 0.3, 0.03)
    disagreements = np.arange(cases + 1)
    bars = stats.binom.isf(0.03, disagreements, 0.5)
    power = stats.binom.pmf(disagreements, cases, 0.3) @ stats.binom.sf(bars, disagreements, 2 / 3)
    assert power == pytest.approx(0.8, abs=0.03)
    assert prospect(0.1, 0, 0.3, 0, cases, 0.03, Rules()) == pytest.approx(power, abs=0.03)
    assert detectable_gain(cases, 0.3, 0.03) == pytest.approx(0.1, abs=0.001)
    assert detectable_gain(4, 0.3, 0.03) == 1
