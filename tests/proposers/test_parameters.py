import random

import pytest
from support.proposing import proposer, rule


def sweep(bounds):
    propose = proposer("parameters", rule("parameter", "x", bounds=bounds))
    return lambda current: [candidate["params"]["x"] for candidate in propose({"params": {"x": current}})]


def test_the_whole_range_comes_first_then_finer_values_then_nothing():
    values = sweep([0.55, 0.92])
    assert values(0.9) == [0.55, 0.67, 0.8, 0.92]
    assert values(0.67) == [0.61, 0.74]
    assert values(0.61) == [0.58, 0.64]
    assert values(0.61) == []


def test_a_range_of_several_magnitudes_is_spaced_by_ratio():
    assert sorted(sweep([1e-5, 1e-2])(0.003)) == [1e-5, 1e-4, 1e-3, 1e-2]


def test_parameters_take_turns_and_each_candidate_changes_one():
    rules = rule("parameter", "top_k", bounds=[3, 25]), rule("parameter", "cutoff", bounds=[0.55, 0.92])
    first, second, *_ = proposer("parameters", *rules)()
    assert first == {"params": {"top_k": 25, "cutoff": 0.7, "model": "small"}}
    assert second == {"params": {"top_k": 8, "cutoff": 0.92, "model": "small"}}


@pytest.mark.parametrize(
    ("current", "bounds"),
    [
        (True, [0, 1]),
        ("8", [0, 9]),
        (None, [0, 9]),
        (3, None),
        (3, [3, 3]),
        (3, [0.2, 0.8]),
        (3, [0, float("inf")]),
    ],
)
def test_nothing_is_offered_without_a_number_and_a_range(current, bounds):
    assert sweep(bounds)(current) == []


def test_values_are_in_bounds_typed_clean_new_and_come_to_an_end():
    draw = random.Random(0)
    for _ in range(100):
        kind = draw.choice([int, float])
        low = draw.choice([-50, -1, 0, 1, 7]) if kind is int else draw.choice([-1, 0, 0.001, 0.1, 0.55])
        high = round(low + draw.choice([1, 2, 30, 5000] if kind is int else [0.01, 0.3, 1, 200]), 3)
        values, current = sweep([low, high]), kind(draw.choice([low, high, high + 1]))
        offered = values(current)
        assert {low, high} <= {*offered, current}
        for _ in range(30):
            current = draw.choice(offered)
            offered += values(current)
        assert len(set(offered)) == len(offered) < 20
        assert all(type(v) is kind and low <= v <= high and len(repr(v)) < 8 for v in offered), offered
