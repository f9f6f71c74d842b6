"""Caps on calls, dollars and minutes."""

from asyncio import run

import pytest
from support.endpoint import Answer, Endpoint
from support.evaluating import NEW, bench, model, statuses
from support.projects import calls, make

from keepgate import Project
from keepgate.errors import SetupError

AGENT = """
import asyncio
spent = []

async def answer(config, input):
    new = config["system_prompt"] == "new"
    spent.append(cost := 0.009 if new else 0.001)
    await asyncio.sleep(0.001)
    return {"output": "right" if new or int(input) % 2 else "wrong", "cost": cost}

async def judge(output, target, ask):
    await ask([{"role": "user", "content": output}])
    return float(await ask([{"role": "user", "content": output}]))

def propose(config, failures):
    return [{"system_prompt": "new"}]

def free(config, input):
    return "right" if config["system_prompt"] == "new" else "wrong"
"""


def test_calls_count_judges_proposers_and_retries(tmp_path, code):
    agent = code(AGENT)
    with Endpoint(lambda request: "1" if request.number % 4 else Answer(status=503)) as endpoint:
        settings = {"target": agent.spec("answer"), "scorer": agent.spec("judge"), "concurrency": 4}
        worker = bench(tmp_path, model=model(endpoint), caps={"max_calls": 41}, **settings)
        run(worker.evaluator.load([]))
        assert worker.spend.calls_a_case == 2

        async def work():
            await worker.propose(agent.spec("propose"))
            return await worker.screen(50)

        assert statuses(run(work())) == {"ok", None}
    assert 1 + len(agent.spent) + len(endpoint.requests) == worker.spend.calls == 41
    assert worker.spend.calls_a_case == 3


@pytest.mark.parametrize("cap", [0.05, 0.1, 0.3])
def test_dollars_hold_when_a_config_is_nine_times_dearer(tmp_path, code, cap):
    agent = code(AGENT)
    worker = bench(tmp_path, target=agent.spec("answer"), caps={"max_usd": cap})

    async def work():
        await worker.screen(10)
        await worker.screen(200, NEW)

    run(work())
    assert cap - 0.014 < sum(agent.spent) <= cap and worker.spend.usd == pytest.approx(sum(agent.spent))


@pytest.mark.parametrize("ending", ["raise ValueError", "return None", "await asyncio.sleep(60)"])
def test_what_an_agent_spends_before_it_fails_is_charged(tmp_path, code, ending):
    with Endpoint(lambda request: Answer("right", usage=(10, 0))) as endpoint:
        agent = code(f"""
            import asyncio
            from langchain_openai import ChatOpenAI
            llm = ChatOpenAI(model="test-model", base_url={endpoint.url!r}, api_key="x")
            async def answer(config, input):
                await llm.ainvoke(input)
                {ending}
        """)
        timeout = 1 if "sleep" in ending else 60
        settings = {"target": agent.spec("answer"), "model": model(endpoint), "timeout": timeout}
        worker = bench(tmp_path, caps={"max_usd": 0.032}, **settings)
        assert None in statuses(run(worker.screen(30)))
    assert 0.02 <= worker.spend.usd <= 0.01 * len(endpoint.requests) <= 0.032


def test_a_scorer_that_calls_its_own_model_is_counted(tmp_path, code):
    with Endpoint(lambda request: Answer("1", usage=(10, 0))) as endpoint:
        agent = code(f"""{AGENT}
from langchain_openai import ChatOpenAI
llm = ChatOpenAI(model="test-model", base_url={endpoint.url!r}, api_key="x")
def own(output, target):
    return float(llm.invoke(output).text)
""")
        settings = {"target": agent.spec("answer"), "scorer": agent.spec("own"), "model": model(endpoint)}
        worker = bench(tmp_path, caps={"max_usd": 0.1}, **settings)
        run(worker.screen(30))
    assert worker.spend.calls == len(agent.spent) + len(endpoint.requests)
    assert 0.08 < worker.spend.usd == pytest.approx(sum(agent.spent) + 0.01 * len(endpoint.requests))
    assert worker.spend.usd <= 0.1


def test_a_resumed_run_keeps_its_dollars_and_knows_what_a_call_costs(tmp_path, code):
    agent = code(AGENT)
    for _ in range(4):
        run(bench(tmp_path, target=agent.spec("answer"), caps={"max_usd": 0.05}, run="night").screen(50, NEW))
    assert 0.04 < sum(agent.spent) <= 0.05


def test_minutes_end_a_call_in_flight_and_blame_nobody(tmp_path, code):
    agent = code("import time\ndef answer(config, input):\n    time.sleep(3600)")
    worker = bench(tmp_path, target=agent.spec("answer"), caps={"max_minutes": 0.005}, timeout=3600)
    assert statuses(run(worker.screen(50))) == {None}


def test_an_unknown_price_is_refused_before_any_call(tmp_path):
    with Endpoint() as endpoint, pytest.raises(SetupError, match=r"model\.price"):
        run(bench(tmp_path, model=model(endpoint, price=None), caps={"max_usd": 1}).screen(1))
    assert not endpoint.requests


def test_a_look_that_runs_out_is_inconclusive_and_keeps_its_results(tmp_path, code):
    target = code(AGENT).spec("free")
    first = bench(tmp_path, target=target, caps={"max_calls": 41})
    found = run(first.compare(200))
    assert found["verdict"] == "inconclusive" and "41 calls" in found["reason"] and found["gain"]["low"] > 0
    second = bench(tmp_path, target=target)
    found = run(second.compare(200))
    assert found["verdict"] == "released" and second.spend.calls == max(2 * found["cases"] - 41, 0)


@pytest.mark.parametrize("cap", [{"max_usd": 0.4}, {"max_minutes": 2}])
def test_one_cap_alone_leaves_room_to_confirm(tmp_path, cap):
    result = Project(make(tmp_path, ideas=["skill +40", "skill -9"])).run(**cap)
    assert result.verdict == "released"
    assert 0.001 * len(calls(tmp_path)) <= cap.get("max_usd", 20) and result.seconds < 120
