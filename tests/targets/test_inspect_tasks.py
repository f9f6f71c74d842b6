import asyncio
import textwrap
from pathlib import Path

import pytest
from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.util import display_type
from support.endpoint import Answer, Endpoint

from keepgate.errors import SetupError
from keepgate.evaluation.faults import blame
from keepgate.models.settings import ModelSettings, Price
from keepgate.records import Case
from keepgate.scoring import load_scorer, measure
from keepgate.targets.inspect_task import cases_of
from keepgate.targets.loading import load_target

HEAD = '''
from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import *
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import choice, includes
from inspect_ai.solver import *
from inspect_ai.tool import tool

@tool
def double():
    async def execute(n: int):
        """Doubles.

        Args:
            n: The number.
        """
        return 2 * n
    return execute

ONE = [Sample("Twice 21?", target="42", metadata={"tone": "kind"})]
'''
CONFIG = {"system_prompt": 'Be {tone}. Reply as {"a": 1} or {}.\n'}
PROMPT = {"role": "system", "content": 'Be kind. Reply as {"a": 1} or {}.'}


@pytest.fixture
def task(module):
    return lambda source: f"{module(HEAD + textwrap.dedent(source))}:mine"


def target_of(spec, endpoint):
    model = ModelSettings(name="house", base_url=endpoint.url, price=Price(input=1e6, output=2e6))
    return load_target(spec, model, None, Path())


def uses_the_tool(request):
    if request.messages[-1]["role"] == "tool":
        return Answer(request.last, usage=(20, 2))
    return Answer("", tool_calls=[("double", {"n": 21})], usage=(10, 1))


def test_the_config_replaces_the_prompt_and_tools_are_metered(task):
    spec = task("""
        @task
        def mine():
            steps = [system_message("Old."), prompt_template("Q: {prompt}"), use_tools(double()), generate()]
            return Task(ONE, solver=steps, scorer=includes(), message_limit=6)
    """)
    config = CONFIG | {
        "exemplars": [{"input": "Twice 1?", "output": "2"}] * 3,
        "params": {"temperature": 0.5},
    }
    with Endpoint(uses_the_tool) as endpoint:
        reply = asyncio.run(target_of(spec, endpoint)(config, "Twice 21?"))
    assert (reply.output, reply.input_tokens, reply.output_tokens, reply.cost) == ("42", 30, 3, 36)
    for request in endpoint.requests:
        assert request.messages[0] == PROMPT and request.body["temperature"] == 0.5
        assert [m["content"] for m in request.messages[1:8]] == ["Twice 1?", "2"] * 3 + ["Q: Twice 21?"]
    case = Case("k", "Twice 21?", "42", "search")
    assert asyncio.run(load_scorer(spec, None).score(case, reply)) == 1
    assert measure(case, reply, 1).tool_calls == 1


def test_an_agent_that_never_calls_generate_gets_the_prompt(task):
    spec = task("mine = Task(ONE, solver=react(prompt='Old.'))")
    with Endpoint(lambda request: Answer("", tool_calls=[("submit", {"answer": "42"})])) as endpoint:
        reply = asyncio.run(target_of(spec, endpoint)(CONFIG, "Twice 21?"))
    assert reply.output == "42" and endpoint.requests[0].messages[0] == PROMPT


def test_a_critic_keeps_its_own_prompt(task):
    spec = task("mine = Task(ONE, solver=[generate(), self_critique()])")
    with Endpoint(lambda request: Answer("fine", usage=(1, 1))) as endpoint:
        reply = asyncio.run(target_of(spec, endpoint)(CONFIG, "Twice 21?"))
    assert [request.messages[0] == PROMPT for request in endpoint.requests] == [True, False, True]
    assert reply.input_tokens == 3


def test_the_tasks_limit_ends_a_loop(task):
    spec = task("mine = Task(ONE, solver=[use_tools(double()), generate()], message_limit=6)")
    with Endpoint(lambda request: Answer("again", tool_calls=[("double", {"n": 1})])) as endpoint:
        reply = asyncio.run(target_of(spec, endpoint)(CONFIG, "Twice 21?"))
    assert reply.output == "again" and len(endpoint.requests) <= 3


def test_it_runs_inside_another_eval_with_exact_usage(task, tmp_path, monkeypatch):
    spec = task("mine = Task(ONE, solver=generate())")
    replies = {}
    with Endpoint(lambda request: Answer(request.last, usage=(int(request.last), 1))) as endpoint:
        target = target_of(spec, endpoint)

        @solver
        def outer():
            async def solve(state, generate):
                replies[state.input_text] = await target(CONFIG, state.input_text)
                return state

            return solve

        async def main():
            await target(CONFIG, "99")
            gate = Task([Sample(str(n)) for n in range(1, 7)], solver=outer(), message_limit=2)
            logs = await eval_async(gate, model="none", log_dir=str(tmp_path), ctl_server=False)
            await target(CONFIG, "99")
            return logs

        monkeypatch.setenv("INSPECT_DISPLAY", "none")
        display_type()
        [log] = asyncio.run(main())
    assert log.status == "success"
    assert {(r.output, r.input_tokens) for r in replies.values()} == {(str(n), n) for n in range(1, 7)}


@pytest.mark.parametrize("own_model", [False, True])
def test_an_outage_keeps_its_status_and_is_not_retried_here(task, own_model):
    with Endpoint(lambda request: Answer(status=429) if request.number else Answer("ok", usage=(4, 1))) as e:
        model = f"get_model('openai-api/house/m', base_url={e.url!r}, api_key='none')" if own_model else None
        target = target_of(task(f"mine = Task(ONE, model={model})"), e)

        async def main():
            assert (await target(CONFIG, "a")).input_tokens == 4
            await target(CONFIG, "b")

        with pytest.raises(Exception, match=r"429|RateLimit") as caught:
            asyncio.run(main())
    # A task's own model brings its provider's client, which tries three times.
    assert blame(caught.value) == "provider" and len(e.requests) == (4 if own_model else 2)
    assert e.requests[0].messages[0]["content"].startswith("Be {tone}")


def test_multiple_choice_is_asked_and_scored(task, tmp_path):
    spec = task("""
        samples = [Sample("Which is even?", ["1", "2"], "B"), Sample("Which is even?", ["4", "5"], "A")]
        mine = Task(samples, solver=multiple_choice(), scorer=choice())
    """)
    rows = cases_of(spec, tmp_path)
    assert rows[0]["input"] == "Which is even?\nA) 1\nB) 2"

    async def score(target, row):
        case = Case("k", row["input"], row["target"], "search")
        return await load_scorer(spec, None).score(case, await target(CONFIG, case.input))

    async def main(target):
        return [await score(target, row) for row in rows]

    with Endpoint(lambda request: "ANSWER: B") as endpoint:
        assert asyncio.run(main(target_of(spec, endpoint))) == [1, 0]


def test_cases_come_from_the_tasks_own_file(task, tmp_path):
    (tmp_path / "data.jsonl").write_text(
        '{"id": 7, "input": "a", "target": ["b", "c"], "metadata": {"domain": "d"}}'
    )
    spec = task("@task\ndef mine(): return Task(json_dataset('data.jsonl'))")
    assert cases_of(spec, tmp_path) == [{"input": "a", "target": ["b", "c"], "id": "7", "domain": "d"}]


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("mine = Task(ONE)", "names no model"),
        ("mine = Task(ONE, sandbox='local')", "sandbox"),
        ("mine = Task([Sample('a', target='1'), Sample('a', target='2')])", "sample 2"),
        ("@task\ndef mine(subject): ...", "without arguments"),
    ],
)
def test_a_task_that_cannot_run_says_why(task, source, says):
    with pytest.raises(SetupError, match=says):
        load_target(task(source), None, None, Path())
