import numpy as np
import pytest

from keepgate.gate import Rules
from keepgate.watch.checks import LEVELS, Accepted, Sample, judge
from keepgate.watch.sequential import Arms, boundary

FIELDS = ("score", "refused", "failed", "cost", "tokens", "seconds")


def statuses(accepted=None, conversations=None, **arms):
    """Each keyword gives the baseline's values and the release's."""
    before, after = map(len, next(iter(arms.values())))
    size = before + after
    values = {name: np.full(size, np.nan) for name in FIELDS}
    values |= {name: np.concatenate(pair).astype(float) for name, pair in arms.items()}
    together = np.arange(size) if conversations is None else conversations
    sample = Sample(np.arange(size) >= before, np.zeros(size, int), together, values)
    return {check.name: check.status for check in judge(sample, Rules(), accepted or Accepted(gain=0))}


def share(rate, size):
    return np.arange(size) % 100 < round(100 * rate)


def test_the_checks_share_five_percent():
    assert sum(LEVELS.values()) == pytest.approx(0.05)


def test_a_random_walk_crosses_the_boundary_no_more_often_than_its_level():
    steps = np.random.default_rng(0).normal(0, 0.4, (1000, 3000))
    line = np.array([boundary(0.16 * n, 0.1) for n in range(1, 3001)])
    assert 0.03 < (steps.cumsum(axis=1) > line).any(axis=1).mean() <= 0.1


@pytest.mark.parametrize(("before", "rate", "turns"), [(10, 0.8, 1), (300, 0.97, 1), (300, 0.7, 15)])
def test_asking_again_and_again_keeps_the_level(before, rate, turns):
    rng, crossed = np.random.default_rng(1), 0
    for _ in range(100):
        conversations = np.arange(before + 900) // turns
        values = 1.0 * (rng.random(before + 900) < rate)[conversations]
        for end in before + np.unique(np.geomspace(2, 900, 25).astype(int)):
            arms = Arms(np.arange(end) >= before, np.zeros(end, int), conversations[:end])
            if arms.difference(values[:end], 0.05).high < 0:
                crossed += 1
                break
    assert crossed <= 5


def test_a_fall_from_80_to_65_is_mostly_seen_in_150_runs():
    rng = np.random.default_rng(2)
    found = [statuses(score=(rng.random(1000) < 0.8, rng.random(150) < 0.65))["score"] for _ in range(50)]
    assert found.count("worse") > 25


def test_a_fall_within_the_margin_is_no_regression_however_certain():
    assert statuses(score=(share(0.8, 200_000), share(0.79, 200_000)))["score"] == "no worse"


def test_graded_scores_fall_too():
    assert statuses(score=([0.9, 0.7] * 100, [0.7, 0.6] * 40))["score"] == "worse"


def test_one_long_conversation_neither_condemns_a_release_nor_hides_its_fall():
    together = np.minimum(np.arange(3000), 1300)
    calm = np.r_[share(0.8, 300), np.zeros(1700)]
    assert statuses(conversations=together, score=(share(0.8, 1000), calm))["score"] != "worse"
    fallen = np.r_[share(0.5, 300), np.ones(1700)]
    assert statuses(conversations=together, score=(share(0.8, 1000), fallen))["score"] == "worse"


def test_what_one_arm_lacks_is_not_measured():
    found = statuses(score=(share(0.8, 500), np.full(500, np.nan)), cost=(np.full(500, np.nan), np.ones(500)))
    assert set(found.values()) == {"not measured"}


def test_one_freak_cost_neither_makes_a_rise_nor_hides_one():
    freak = np.r_[np.ones(299), 1e9]
    assert statuses(cost=(np.ones(300), freak))["cost"] != "worse"
    assert statuses(cost=(freak, np.full(300, 2)))["cost"] == "worse"


def test_a_costly_tail_is_a_rise():
    assert statuses(cost=(np.ones(2000), 1 + 30 * share(0.1, 1000)))["cost"] == "worse"


def test_tokens_stand_for_an_unknown_cost_and_a_free_agent_may_stay_free():
    assert statuses(tokens=(np.full(200, 100), np.full(200, 300)))["tokens"] == "worse"
    assert statuses(cost=(np.zeros(200), np.zeros(200)))["cost"] == "no worse"
    assert statuses(cost=(np.zeros(200), np.ones(200)))["cost"] == "worse"


def test_latency_under_the_floor_never_counts():
    assert statuses(seconds=(np.full(500, 0.01), np.full(500, 0.05)))["latency"] == "no worse"
    assert statuses(seconds=(np.full(500, 1), np.full(500, 2)))["latency"] == "worse"


def test_what_the_gate_accepted_is_no_regression():
    dearer = {"cost": (np.ones(2000), np.full(2000, 1.8))}
    assert statuses(**dearer)["cost"] == "worse"
    assert statuses(Accepted(gain=0.2, cost_ratio=1.8), **dearer)["cost"] == "no worse"
    refusing = {"refused": (share(0.02, 2000), share(0.1, 2000))}
    assert statuses(**refusing)["refusal_rate"] == "worse"
    assert statuses(Accepted(gain=0.2, refusal_rise=0.08), **refusing)["refusal_rate"] != "worse"


def test_a_gain_pays_for_more_only_while_production_bears_it_out():
    cost, promised = (np.ones(2000), np.full(2000, 1.8)), Accepted(gain=0.2)
    assert statuses(promised, cost=cost, score=(share(0.6, 2000), share(0.8, 2000)))["cost"] == "no worse"
    assert statuses(promised, cost=cost, score=(share(0.6, 2000), share(0.6, 2000)))["cost"] == "worse"
