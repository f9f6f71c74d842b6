import json
import math
import random
from collections import Counter
from dataclasses import asdict, replace

import pytest

from keepgate.errors import SetupError
from keepgate.gate import Look, Row, Rules
from keepgate.records import Case, Outcome

CRASH, OUTAGE, UNSCORED = Outcome("crashed"), Outcome("outage"), Outcome("unscored")


def ok(score, **measures):
    return Outcome("ok", float(score), **measures)


def rows(candidate, released, anchor=None, total=240, domain=lambda n: None):
    """Each side is a function of the case's number."""
    return [
        Row(Case(str(n), "", "", "sealed", domain=domain(n)), candidate(n), released(n), anchor and anchor(n))
        for n in range(total)
    ]


def judge(table, *, cut=None, checks=(), **options):
    look = Look(len(table), 0.03, Rules(), must_pass=len(checks), **options)
    for row in [*checks, *table[:cut]]:
        look.add(row)
        if look.decided:
            break
    judgement = look.judgement()
    json.dumps(asdict(judgement), allow_nan=False)
    if judgement.gain:
        assert judgement.gain.low <= judgement.gain.estimate <= judgement.gain.high
        assert judgement.gain.low < judgement.gain.high
    assert (judgement.verdict == "inconclusive") == bool(judgement.more_cases)
    return judgement


def winning(ours=lambda n: {}, theirs=lambda n: {}, **options):
    """A gain of 50 points, with these measures on each side."""
    return rows(lambda n: ok(1, **ours(n)), lambda n: ok(n % 2, **theirs(n)), **options)


def objections(judgement):
    return {(guard.name, guard.against) for guard in judgement.guards if guard.status == "objects"}


def check(candidate, released):
    return Row(Case("vital", "", "", "search", must_pass=True), candidate, released)


def test_a_large_gain_is_released_early_with_an_interval_above_zero():
    judgement = judge(winning())
    assert judgement.verdict == "released"
    assert judgement.cases <= 25
    assert judgement.gain.low > 0
    assert judgement.fixed[:2] == ("0", "2")
    assert {guard.status for guard in judgement.guards} == {"not measured"}
    assert judgement.metrics["candidate"]["cost"] is None


def test_rows_after_the_decision_change_nothing():
    look = Look(240, 0.03, Rules())
    for row in winning()[:40] + rows(lambda n: ok(0), lambda n: ok(1), total=200):
        look.add(row)
    assert look.judgement() == judge(winning())


@pytest.mark.parametrize("total", [5, 6, 20, 240])
def test_one_case_fixed_is_never_better(total):
    assert judge(rows(lambda n: ok(1), lambda n: ok(n > 0), total=total)).verdict == "inconclusive"


@pytest.mark.parametrize("total", [0, 4])
def test_too_few_cases_say_how_many_are_needed(total):
    judgement = judge(winning(total=total))
    assert judgement.more_cases == 6 - total
    assert "at least 6" in judgement.reason


def test_six_fixed_and_none_broken_pass_as_in_the_sign_test():
    assert judge(rows(lambda n: ok(1), lambda n: ok(n % 40 > 0))).verdict == "released"


def test_identical_answers_at_the_same_cost_are_rejected():
    assert judge(rows(lambda n: ok(n % 2, cost=1), lambda n: ok(n % 2, cost=1))).verdict == "rejected"


def test_a_worse_candidate_is_rejected_early():
    judgement = judge(rows(lambda n: ok(n % 2), lambda n: ok(1)))
    assert judgement.verdict == "rejected"
    assert judgement.cases <= 25


@pytest.mark.parametrize("gain", [1e-12, 1e-6])
def test_float_dust_is_no_gain(gain):
    assert judge(rows(lambda n: ok(0.5 + gain), lambda n: ok(0.5), total=2000)).verdict != "released"


def test_a_small_steady_graded_gain_is_released():
    assert judge(rows(lambda n: ok(0.53), lambda n: ok(0.5))).verdict == "released"


@pytest.mark.parametrize(("total", "verdict"), [(173, "inconclusive"), (174, "released"), (240, "released")])
@pytest.mark.parametrize("measure", ["cost", "tokens", "seconds"])
def test_the_same_answers_for_less_pass_from_the_exact_bound_on(measure, total, verdict):
    table = rows(lambda n: ok(n % 2, **{measure: 0.6}), lambda n: ok(n % 2, **{measure: 1}), total=total)
    assert judge(table).verdict == verdict


def test_under_fifty_milliseconds_counts_neither_way():
    assert judge(rows(lambda n: ok(1, seconds=0.001), lambda n: ok(1, seconds=0.045))).verdict == "rejected"
    assert judge(winning(lambda n: {"seconds": 0.045}, lambda n: {"seconds": 0.001})).verdict == "released"


@pytest.mark.parametrize("total", [240, 4000])
def test_three_points_do_not_pay_for_forty_percent(total):
    judgement = judge(rows(lambda n: ok(1, cost=1.4), lambda n: ok(n % 33 > 0, cost=1), total=total))
    assert judgement.verdict == "rejected"
    assert objections(judgement) == {("cost", "released")}


def test_a_large_gain_goes_on_until_it_pays_for_its_cost():
    table = rows(lambda n: ok(1, cost=2), lambda n: ok(n % 3 > 0, cost=1))
    judgement = judge(table)
    assert judgement.verdict == "released"
    assert judgement.gain.low >= 0.18
    assert judge(table, cut=40).verdict == "inconclusive"


def test_a_cost_from_nothing_objects_and_tokens_stand_in_for_a_price_of_nothing():
    assert objections(judge(winning(lambda n: {"cost": 1}, lambda n: {"cost": 0}))) == {("cost", "released")}
    table = winning(lambda n: {"cost": 0, "tokens": 900}, lambda n: {"cost": 0, "tokens": 100})
    assert objections(judge(table)) == {("tokens", "released")}


@pytest.mark.parametrize(
    ("guard", "measure", "ours", "theirs"),
    [
        ("refusal_rate", "refused", lambda n: float(n % 10 > 6), lambda n: float(n % 20 == 19)),
        ("hallucination_rate", "hallucinated", lambda n: float(n % 5 == 4), lambda n: 0),
        ("retrieval_precision", "precision", lambda n: 0.7, lambda n: 0.8),
        ("latency_p50", "seconds", lambda n: 9, lambda n: 1),
        ("latency_p99", "seconds", lambda n: 3 if n % 20 == 19 else 0.01, lambda n: 0.01),
    ],
)
def test_harm_is_found_although_quality_is_settled_early(guard, measure, ours, theirs):
    judgement = judge(winning(lambda n: {measure: ours(n)}, lambda n: {measure: theirs(n)}))
    assert judgement.verdict == "rejected"
    assert (guard, "released") in objections(judgement)


def test_one_slow_call_is_noise_but_asks_for_more_timings():
    table = winning(lambda n: {"seconds": 30 if n == 3 else 1}, lambda n: {"seconds": 1})
    look = Look(240, 0.03, Rules())
    wanted = []
    for row in table:
        look.add(row)
        wanted.append(look.wants_timing)
    assert (wanted[2], wanted[32], wanted[-1]) == (False, True, False)
    assert look.judgement().verdict == "released"


def test_stored_results_have_no_latency():
    judgement = judge(winning(lambda n: {"seconds": 9}))
    assert judgement.verdict == "released"
    assert judgement.metrics["candidate"]["latency_p50"] is None
    assert judge(winning(theirs=lambda n: {"seconds": 9})).verdict == "released"


@pytest.mark.parametrize("measure", ["cost", "tokens", "refused", "hallucinated", "precision", "seconds"])
def test_a_measurement_that_disappears_never_passes(measure):
    for value in [math.nan, math.inf, -1] + [None] * (measure != "seconds"):
        judgement = judge(winning(lambda n, value=value: {measure: value}, lambda n: {measure: 0.5}))
        assert judgement.verdict == "rejected"
        assert "missing" in judgement.reason


@pytest.mark.parametrize("known", [True, False])
def test_a_small_domain_that_collapses_objects(known):
    def domain(n):
        return "small" if n % 20 == 19 else "large"

    table = rows(lambda n: ok(domain(n) == "large"), lambda n: ok(n % 2), domain=domain)
    judgement = judge(table, domains=Counter(map(domain, range(240))) if known else None)
    assert objections(judgement) == {("domain", "released")}
    assert "'small'" in judgement.reason


def test_many_domains_seldom_raise_a_false_objection():
    raised = 0
    for seed in range(40):
        draw = random.Random(seed)

        def side(n, draw=draw):
            return ok(draw.random() < 0.5)

        raised += bool(objections(judge(rows(side, side, total=400, domain=lambda n: str(n % 20)))))
    assert raised <= 2


def test_small_losses_do_not_add_up_past_the_anchor():
    def version(step):
        return lambda n: ok(n % 200 >= step, cost=0.9**step)

    verdicts = [judge(rows(version(k + 1), version(k), version(0), total=1000)) for k in (0, 6)]
    assert [judgement.verdict for judgement in verdicts] == ["released", "rejected"]
    assert objections(verdicts[1]) == {("quality", "anchor")}


def test_cost_is_held_against_the_anchor():
    judgement = judge(winning(lambda n: {"cost": 2}, lambda n: {"cost": 2}, anchor=lambda n: ok(1, cost=1)))
    assert objections(judgement) == {("cost", "anchor")}
    assert judgement.metrics["anchor"]["cost"] == 1


def test_an_anchor_that_cannot_be_run_settles_nothing():
    assert judge(winning(anchor=lambda n: OUTAGE)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("candidate", "released", "verdict"),
    [
        (ok(1), ok(1), "released"),
        (ok(0), ok(0), "released"),
        (ok(1), OUTAGE, "released"),
        (ok(0), ok(1), "rejected"),
        (CRASH, ok(1), "rejected"),
        (OUTAGE, ok(1), "inconclusive"),
        (ok(math.nan), ok(1), "inconclusive"),
        (ok(0), UNSCORED, "inconclusive"),
    ],
)
def test_must_pass(candidate, released, verdict):
    assert judge(winning(), checks=[check(candidate, released)]).verdict == verdict


def test_must_pass_cases_from_the_search_are_no_evidence():
    judgement = judge(rows(lambda n: ok(1), lambda n: ok(1)), checks=[check(ok(1), ok(0))] * 50)
    assert (judgement.verdict, judgement.fixed) == ("rejected", ())


def test_a_sealed_must_pass_case_is_checked_too():
    vital = check(ok(0), ok(1))
    assert judge([replace(vital, case=replace(vital.case, split="sealed")), *winning()]).broken == ("vital",)


@pytest.mark.parametrize(
    ("candidate", "released", "verdict"),
    [
        (CRASH, CRASH, "error"),
        (UNSCORED, UNSCORED, "error"),
        (ok(7), ok(0), "error"),
        (OUTAGE, ok(1), "inconclusive"),
        (CRASH, ok(1), "rejected"),
    ],
)
def test_calls_that_all_fail_stop_the_look_early(candidate, released, verdict):
    judgement = judge(rows(lambda n: candidate, lambda n: released))
    assert judgement.verdict == verdict
    assert sum(judgement.failed["candidate"].values()) == judgement.cases <= 20


def test_crashes_of_the_released_version_make_no_gain_but_offset_the_candidates():
    assert judge(rows(lambda n: ok(1), lambda n: ok(1) if n % 4 else CRASH)).gain.estimate == 0
    flaky = rows(lambda n: ok(1) if n % 4 else CRASH, lambda n: CRASH if n % 4 == 1 else ok(1))
    assert judge(flaky).gain.estimate == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("failure", [OUTAGE, UNSCORED])
def test_hiding_losses_in_failed_calls_gains_nothing(failure):
    judgement = judge(rows(lambda n: failure if n % 5 == 0 else ok(1), lambda n: ok(n % 5 != 1)))
    assert judgement.verdict == "inconclusive"
    assert "failed calls" in judgement.reason
    assert judgement.broken == ()


def test_too_many_failed_calls_are_inconclusive():
    table = rows(lambda n: OUTAGE if n % 3 else ok(1), lambda n: OUTAGE if n % 3 else ok(0))
    assert "Too many failed calls" in judge(table).reason


def test_a_look_cut_short_is_inconclusive_unless_it_crossed():
    table = winning(lambda n: {"seconds": 1}, lambda n: {"seconds": 1})
    verdicts = [judge(table, cut=cut).verdict for cut in (0, 10, 30)]
    assert verdicts == ["inconclusive", "inconclusive", "released"]


@pytest.mark.parametrize("value", [-0.1, 2, math.nan, "2%", True])
def test_a_bad_rule_is_refused_by_name(value):
    with pytest.raises(SetupError, match=r"gate\.margin"):
        Rules(margin=value)
