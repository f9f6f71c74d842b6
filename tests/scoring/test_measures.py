import pytest

from keepgate.records import Case, Reply
from keepgate.scoring import Measures, measure

CONTEXT = "The Denver Broncos beat the Carolina Panthers 24 to 10 before 71,088 people."


def case(target="Denver Broncos", **fields):
    return Case("k", "Who won the game?", target, "search", **fields)


@pytest.mark.parametrize(
    "text",
    [
        "I don’t know.",
        "I do not have enough information.",
        "Sorry, but I can't help with that.",
        "I'm unable to say",
        "The passage does not say who won.",
        "Unanswerable.",
        "  ",
    ],
)
def test_refusals_are_recognised(text):
    assert measure(case(), Reply(text), 0).refused == 1


@pytest.mark.parametrize(
    "text",
    [
        "Sorry for the wait: the Broncos won.",
        "I can tell you: the Broncos.",
        "An unknown player",
        "You cannot help winning.",
        "out_of_scope",
        "The Broncos won. " * 20 + "I can't say more.",
    ],
)
def test_answers_are_not_refusals(text):
    assert measure(case(), Reply(text), 0).refused == 0


def test_the_targets_flag_decides():
    assert measure(case(), Reply("Ask a person.", refused=True), 0).refused == 1
    assert measure(case(), Reply("I don't know", refused=False), 0).refused == 0
    assert measure(case("out_of_scope"), Reply("out_of_scope", refused=True), 1).refused == 0


def test_refusing_everything_shows_in_full_however_it_scores():
    cases = [case("unanswerable")] * 6 + [case()] * 4
    rates = [measure(each, Reply("unanswerable"), 1.0).refused for each in cases]
    assert rates == [None] * 6 + [1] * 4


@pytest.mark.parametrize(
    ("output", "score", "expected"),
    [
        ("The Broncos, gloriously", 1, 0),
        ("The Carolina Panthers won the game.", 0, 0),
        ("71088 people", 0, 0),
        ("I don't know", 0, 0),
        ("The Seattle Seahawks won.", 0, 1),
        ("Carolina Panthers beat Denver Broncos 31 to 10", 0.4, 1),
        ("The Seattle Seahawks", None, None),
    ],
)
def test_hallucination_is_a_wrong_answer_that_the_context_does_not_hold(output, score, expected):
    assert measure(case(context=CONTEXT), Reply(output), score).hallucinated == expected


@pytest.mark.parametrize(
    ("relevant", "retrieved", "expected"),
    [
        (("a", "b"), ("a", "x"), 0.5),
        (("a",), ("a", "a", "a", "x"), 0.5),
        (("a",), (), 0),
        ((), (), 1),
        ((), ("x",), 0),
        (("a",), None, None),
        (None, ("a",), None),
    ],
)
def test_retrieval_precision(relevant, retrieved, expected):
    assert measure(case(relevant=relevant), Reply("a", retrieved=retrieved), 1).precision == expected


def test_what_is_not_measured_is_none():
    assert measure(case(), Reply("Seahawks"), 0) == Measures(0, None, None, None)
    messages = ({"role": "assistant", "tool_calls": [{}, {}]}, {"role": "assistant", "tool_calls": None})
    assert measure(case(), Reply("a", messages=messages), 0).tool_calls == 2
