"""Code that never returns, and an applier's outside system."""

import asyncio
from asyncio import run

import pytest
from support.endpoint import Answer, Endpoint
from support.evaluating import NEW, OLD, bench, model

from keepgate.errors import EvaluationError, KeepgateError, OutageError

HANGING = """
import asyncio, time

def answer(config, input):
    return input

def sync_target(config, input):
    time.sleep(3600 * (input == "1"))
    return "right"

async def async_target(config, input):
    await asyncio.sleep(3600 * (input == "1"))
    return "right"

def sync_scorer(output, target):
    time.sleep(3600 * (output == "1"))
    return 1

async def judge(output, target, ask):
    await ask([{"role": "user", "content": output}])
    await asyncio.sleep(3600 * (output == "1"))
    return 1

def forever(config, other):
    time.sleep(3600)
"""
APPLIER = """
import threading, time
shown, changes, seen = ["old"], [], []
entered, go = threading.Event(), threading.Event()

class Staging:
    def apply(self, config):
        prompt = config.pop("system_prompt")
        if prompt == "broken":
            shown[0] = "half"
            raise OSError("no route")
        if prompt == "slow":
            entered.set()
            go.wait()
        changes.append((shown[0], prompt))
        before, shown[0] = shown[0], prompt
        return before

    def rollback(self, token):
        shown[0] = token

def answer(config, input):
    before = shown[0]
    time.sleep(0.002)
    seen.append((config["system_prompt"], before, shown[0]))
    return "right" if before == "new" else "wrong"
"""


@pytest.mark.parametrize(
    ("target", "scorer", "status"),
    [
        ("sync_target", None, "outage"),
        ("async_target", None, "outage"),
        ("answer", "sync_scorer", "unscored"),
    ],
)
def test_one_hung_call_costs_one_case(tmp_path, code, target, scorer, status):
    agent = code(HANGING)
    settings = {"target": agent.spec(target), "scorer": agent.spec(scorer) if scorer else "exact"}
    outcomes = run(bench(tmp_path, timeout=0.4, **settings).screen(3))
    assert [outcome.status for outcome in outcomes] == ["ok", status, "ok"]


def test_a_judge_is_timed_out_for_its_own_work_and_not_for_a_rate_limit(tmp_path, code):
    agent, pause = code(HANGING), Answer(status=429, headers={"Retry-After": "2"})
    with Endpoint(lambda request: "1" if request.number else pause) as endpoint:
        settings = {"target": agent.spec("answer"), "scorer": agent.spec("judge"), "model": model(endpoint)}
        outcomes = run(bench(tmp_path, timeout=1.5, **settings).screen(2))
    assert [outcome.status for outcome in outcomes] == ["ok", "unscored"]
    assert "took over 1.5 seconds" in outcomes[1].error


def test_a_target_that_always_hangs_stops_the_run(tmp_path, code):
    worker = bench(tmp_path, target=code(HANGING).spec("forever"), timeout=0.1, patience=0.5, concurrency=4)
    with pytest.raises(OutageError):
        run(worker.screen(100))
    assert worker.spend.calls < 20


def test_a_hung_proposer_is_a_logged_problem(tmp_path, code):
    agent = code(HANGING)
    worker = bench(tmp_path, target=agent.spec("answer"), timeout=0.1, patience=0.1)
    answer = run(worker.propose(agent.spec("forever")))
    assert answer.candidates == [] and "TimeoutError" in answer.problem


def staged(tmp_path, code, **settings):
    agent = code(APPLIER)
    return agent, bench(tmp_path, target=agent.spec("answer"), applier=agent.spec("Staging"), **settings)


def test_each_call_meets_its_own_config_and_changes_never_stack(tmp_path, code):
    agent, worker = staged(tmp_path, code)

    async def work():
        await asyncio.gather(worker.screen(8, {"system_prompt": "other"}), worker.screen(8, NEW, 100))
        found = await worker.compare(24)
        await worker.evaluator.clear_stage()
        return found

    assert run(work())["verdict"] == "released"
    assert all(len(set(prompts)) == 1 for prompts in agent.seen)
    assert {before for before, _ in agent.changes} == {"old"} and agent.shown == ["old"]
    assert NEW == {"system_prompt": "new"} != OLD


def test_a_failed_apply_is_followed_by_the_released_config(tmp_path, code):
    agent, worker = staged(tmp_path, code)

    async def work():
        with pytest.raises(EvaluationError, match="no route"):
            await worker.screen(1, {"system_prompt": "broken"})
        await worker.evaluator.clear_stage()

    run(work())
    assert agent.shown == ["old"] and not agent.seen


def test_an_interrupted_apply_cannot_land_after_the_restore(tmp_path, code):
    agent, worker = staged(tmp_path, code)

    async def work():
        trial = asyncio.create_task(worker.screen(1, {"system_prompt": "slow"}))
        await asyncio.to_thread(agent.entered.wait)
        trial.cancel()
        asyncio.get_running_loop().call_later(0.2, agent.go.set)
        await worker.evaluator.clear_stage()
        await asyncio.sleep(0.3)

    run(work())
    assert agent.shown == ["old"]


def test_a_hung_applier_stops_the_run_and_is_never_taken_for_restored(tmp_path, code):
    _, worker = staged(tmp_path, code, timeout=0.2, patience=0.2)

    async def work():
        for step in (worker.screen(1, {"system_prompt": "slow"}), worker.evaluator.clear_stage()):
            with pytest.raises(KeepgateError, match="may show a trial"):
                await step

    run(work())
