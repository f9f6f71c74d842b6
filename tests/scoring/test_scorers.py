import asyncio
import textwrap

import pytest
from support.endpoint import Endpoint

from keepgate.errors import BudgetError, OutageError, SetupError, UnusableReplyError
from keepgate.records import Case, Reply
from keepgate.scoring import load_scorer

INSPECT = """
from inspect_ai.model import get_model
from inspect_ai.scorer import *
from inspect_ai.solver import generate

def scoring(function):
    return scorer(metrics=[mean()], name="mine")(lambda: function)
"""


def score(spec, output="a", target="a", ask=None, **fields):
    return asyncio.run(
        load_scorer(spec, ask).score(Case("k", "Why?", target, "search", **fields), Reply(output))
    )


def judge(*replies):
    async def ask(messages):
        ask.seen.append(messages)
        reply = replies[min(len(ask.seen), len(replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    ask.seen = []
    return ask


@pytest.mark.parametrize(
    ("output", "target", "expected"),
    [
        (" Spam\n", "spam", 1),
        ("cafe\u0301", "CAFÉ", 1),
        ("b", ("a", "b"), 1),
        ("not spam", "spam", 0),
        ("7", "007", 0),
        ("-1", "1", 0),
        ("C", "C++", 0),
        ("x²", "x2", 0),
        ("", "a", 0),
    ],
)
def test_exact(output, target, expected):
    assert score("exact", output, target) == expected


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        ("includes", "It is red wine.", 1),
        ("includes", "white", 0),
        ("match", "So: red wine", 1),
        ("f1", "red car", 0.5),
    ],
)
def test_inspects_scorers_by_name(name, output, expected):
    assert score(name, output, "red wine") == expected
    assert load_scorer(name, None).calls == 0


@pytest.mark.parametrize("name", ["model_graded_qa", "model_graded_fact"])
def test_a_judge_goes_through_ask(name):
    ask = judge("GRADE: C", "GRADE: I", "I like it.")
    assert load_scorer(name, ask).calls == 1
    assert [score(name, "the {answer}", ask=ask) for _ in range(2)] == [1, 0]
    assert "the {answer}" in ask.seen[0][0]["content"]
    with pytest.raises(UnusableReplyError, match="I like it"):
        score(name, ask=ask)
    with pytest.raises(OutageError):
        score(name, ask=judge(OutageError("down")))
    with pytest.raises(SetupError, match="asks a model"):
        load_scorer(name, None)


def test_a_users_inspect_scorer_is_metered_and_its_calls_are_learned(module):
    name = module(
        INSPECT
        + textwrap.dedent("""
        @scoring
        async def mine(state, target):
            grader = get_model(role="grader")
            votes = [(await grader.generate(state.metadata["context"])).completion for _ in range(4)]
            return Score(value=votes.count("yes") / 4)
        """)
    )
    ask = judge("yes", "no")
    scorer = load_scorer(f"{name}:mine", ask)
    assert asyncio.run(scorer.score(Case("k", "q", "a", "search", context="facts"), Reply("a"))) == 0.25
    assert ask.seen == [[{"role": "user", "content": "facts"}]] * 4 and scorer.calls == 4


def test_a_judge_that_no_cap_can_count_is_refused(module):
    with Endpoint(lambda request: "GRADE: C") as endpoint:
        model = f"get_model('openai-api/house/m', base_url={endpoint.url!r}, api_key='none')"
        name = module(f"{INSPECT}\nmine = model_graded_qa(model={model})")
        with pytest.raises(SetupError, match="directly"):
            score(f"{name}:mine", ask=judge(""))


def test_a_scorer_cannot_swallow_a_spent_budget(module):
    name = module("""
        async def mine(output, target, ask):
            try:
                return await ask([{"role": "user", "content": output}]) == "yes"
            except Exception:
                return 0
    """)
    assert score(f"{name}:mine", ask=judge("yes")) == 1
    with pytest.raises(BudgetError):
        score(f"{name}:mine", ask=judge(BudgetError("spent")))


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_plain_function_gets_what_it_names_and_the_best_target_counts(module, kind):
    name = module(f"""
        {kind} mine(output, target, reply, *, input, case):
            assert (reply.output, input, case.domain) == (output, "Why?", "cards")
            return float(target)
    """)
    assert score(f"{name}:mine", target=("0.25", "0.75", "0"), domain="cards") == 0.75
    with pytest.raises(UnusableReplyError):
        score(f"{name}:mine", target=("1", "nan"), domain="cards")


@pytest.mark.parametrize(
    "value", ["float('nan')", "float('inf')", "None", "7", "-0.1", "'great'", "[1]", "1/0"]
)
def test_what_is_no_score_never_passes(module, value):
    plain = module(f"def mine(output, target): return {value}")
    inspected = module(f"{INSPECT}\n@scoring\nasync def mine(state, target): return Score(value={value})")
    for name in (plain, inspected):
        with pytest.raises(UnusableReplyError):
            score(f"{name}:mine")


@pytest.mark.parametrize(
    ("source", "spec", "says"),
    [
        ("", "exakt", "one of .*includes"),
        ("", "pattern", "without arguments"),
        ("def mine(output): ...", "{}:mine", r"f\(output, target\)"),
        ("def mine(output, target, other): ...", "{}:mine", "other"),
        (INSPECT, "{}:generate", "inspect solver"),
    ],
)
def test_a_scorer_that_cannot_be_loaded_says_why(module, source, spec, says):
    with pytest.raises(SetupError, match=says):
        load_scorer(spec.format(module(source)), None)
