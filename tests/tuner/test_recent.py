from dataclasses import replace

from support.tuning import day, observe, release, tunable

from keepgate.cases.identity import key_of, split_of
from keepgate.records import Case
from keepgate.runs.records import ObservedRun
from keepgate.tuner.recent import cases_to_tune_on, openers, recent_cases
from keepgate.tuner.state import State


def runs(kind, count, **told):
    texts = (f"{kind} {n}" for n in range(count))
    return [ObservedRun("", "2027-01-01T00:00:00Z", key_of(text), text, "said", **told) for text in texts]


def failing_share(cases):
    return sum(case.target == "meant" for case in cases) / len(cases)


def test_with_feedback_on_every_run_all_are_cases_in_their_own_split():
    cases = recent_cases(runs("good", 70, score=1) + runs("bad", 30, correction="meant"), sampled=False)
    assert len(cases) == 100 and failing_share(cases) == 0.3
    assert all(case.split == split_of(key_of(case.input)) for case in cases)


def test_complaints_get_no_more_than_their_share_of_production():
    seen = runs("silent", 850) + runs("good", 50, score=1) + runs("bad", 100, score=0, correction="meant")
    assert 0.09 < failing_share(recent_cases(seen, sampled=False)) < 0.11
    assert 0.66 < failing_share(recent_cases(seen, sampled=True)) < 0.67


def test_failures_without_a_correction_still_count_for_the_share():
    seen = runs("good", 600, score=1) + runs("lost", 360, score=0) + runs("bad", 40, correction="meant")
    assert failing_share(recent_cases(seen, sampled=False)) == 0.4


def test_one_sided_feedback_makes_no_cases():
    assert not recent_cases(runs("silent", 500) + runs("bad", 300, correction="meant"), sampled=False)
    assert not recent_cases(runs("bad", 300, correction="meant"), sampled=False)
    assert not recent_cases(runs("good", 300, score=1), sampled=False)


def test_scrubbed_text_and_later_turns_are_no_cases():
    good, bad = runs("good", 2, score=1), runs("bad", 3, correction="meant")
    bad[0] = replace(bad[0], input="write to [e-mail address]")
    bad[1] = replace(bad[1], correction="[card number]")
    assert [case.input for case in recent_cases(good + bad, sampled=False) if case.target != "said"] == [
        "bad 2"
    ]
    assert len(list(openers(runs("turn", 3, conversation="one") + runs("alone", 3)))) == 4


def test_the_projects_cases_fill_in_and_its_checks_and_labels_always_apply():
    recent = recent_cases(runs("good", 200, score=1) + runs("bad", 100, correction="meant"), sampled=False)
    own = [Case("a", "a", "x", "search"), Case("b", "b", "x", "search", must_pass=True)]
    own.append(replace(recent[0], target="labelled"))
    assert set(own) <= set(cases_to_tune_on(recent[:10], own))
    assert set(cases_to_tune_on(recent, own)) == {*recent[1:], *own[1:]}


def test_only_recent_runs_of_the_live_values_count(tmp_path):
    project = tunable(tmp_path)

    def used(number):
        with project.folder.trace() as trace:
            return len(list(State(project.folder, trace, day(number)).recent_runs()))

    observe(project, range(-70, 0), daily=1)
    project.observe({"input": "untagged", "output": "a", "at": day(-1).isoformat()})
    assert used(0) == 56
    release(project, depth=4)
    observe(project, range(1, 4), daily=1)
    project.observe({"input": "untagged again", "output": "a", "at": day(1).isoformat()})
    assert used(4) == 4
