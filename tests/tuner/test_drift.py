import random
from datetime import date, timedelta

import pytest

from keepgate.runs.records import ObservedRun
from keepgate.tuner.drift import Traffic
from keepgate.tuner.regime import look_for_change
from keepgate.tuner.settings import TuneSettings

START = date(2027, 1, 1)
BANK = "my card balance was charged twice please transfer the money to savings account".split()  # noqa: SIM905
TRAVEL = "my flight luggage was delayed twice please book the hotel to paris airport".split()  # noqa: SIM905


def alarms(told, seed=0, daily=8, looks=range(27, 365, 28)):
    """`told(day, rng)` gives the fields of a run that differ from steady traffic."""
    rng, traffic, last, since, found = random.Random(seed), Traffic(), None, None, {}
    for day in range(max(looks) + 1):
        today = START + timedelta(day)
        for _ in range(daily):
            steady = {"input": " ".join(rng.sample(BANK, 4)), "score": float(rng.random() < 0.8)}
            traffic.add(ObservedRun("", f"{today}T12:00:00Z", "", output="", **steady | told(day, rng)))
        if day in looks:
            finding = look_for_change(traffic, today, last, since, TuneSettings())
            last, since = today, finding.since
            found |= {day: finding.change} if finding.change else {}
    return found


def travel(days):
    return lambda day, rng: {"input": " ".join(rng.sample(TRAVEL, 4))} if day in days else {}


def test_a_lasting_change_of_inputs_is_reported_once_after_two_periods():
    found = alarms(travel(range(112, 365)))
    assert list(found) == [167] and "inputs" in found[167] and "scores" not in found[167]


def test_one_odd_period_is_no_regime_change():
    assert not alarms(travel(range(112, 140)))


def test_a_change_is_found_although_the_tuner_did_not_run_for_months():
    assert list(alarms(travel(range(112, 365)), looks=[111, 363])) == [363]


@pytest.mark.parametrize(("later", "expected"), [(0.55, [167]), (0.97, [])])
def test_scores_drift_only_by_falling(later, expected):
    found = alarms(lambda day, rng: {"score": float(rng.random() < later)} if day >= 112 else {})
    assert list(found) == expected


def test_without_scores_complaints_stand_in():
    def told(day, rng):
        return {"score": None, "correction": "no" if rng.random() < (0.05 if day < 112 else 0.3) else None}

    assert "complaints" in alarms(told)[167]


def test_text_without_spaces_is_measured_and_numbers_are_not():
    def chinese(day, rng):
        return {"input": "".join(rng.sample("银行卡余额转账储蓄" if day < 112 else "航班行李酒店机场卡", 4))}

    assert list(alarms(chinese)) == [167]
    assert not alarms(lambda day, rng: {"input": f"order A{day // 56} of 2027-{day // 30}"})


def test_a_burst_in_each_period_is_no_regime_change():
    def told(day, rng):
        return {"input": "outage now", "score": 0.0} if day > 112 and day % 28 < 3 else {}

    assert not alarms(told)


def test_drift_that_is_usual_here_becomes_the_baseline():
    words = [a + b for a in "abcdefghijklmnopqrstuvwxyz" for b in "aeiou"]

    def told(day, rng):
        return {"input": " ".join(rng.sample(words[day // 14 :][:20], 4))}

    assert not alarms(told, looks=[363])
    assert alarms(told, looks=[83])


def test_steady_traffic_seldom_raises_an_alarm():
    assert sum(bool(alarms(lambda day, rng: {}, seed, daily=1)) for seed in range(20)) <= 1
