import asyncio
import sqlite3
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

import keepgate
from keepgate.runs import writer
from keepgate.runs.store import RunStore
from keepgate.targets.usage import metered
from keepgate.tips.steps import steps_of


class Model(GenericFakeChatModel):
    disable_streaming: bool = True

    def bind_tools(self, tools, **kwargs):
        return self


@tool
def double(n: int):
    """Twice n."""
    return 2 * n


@pytest.fixture
def recorder(tmp_path):
    (tmp_path / "agent.yaml").write_text("system_prompt: Help.\n")
    return keepgate.Recorder(tmp_path, domain="sums")


def recorded(recorder, folder):
    recorder.flush()
    with RunStore(keepgate.Project(folder).folder) as store:
        return store.unlearned()


@pytest.mark.parametrize("how", ["invoke", "ainvoke", "stream"])
def test_an_agent_is_one_run_with_its_calls_and_version(recorder, tmp_path, how):
    used = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    calls = [[{"name": "double", "args": {"n": n}, "id": str(n)}] for n in ("two", 2)]
    replies = [AIMessage("" if call else "4", tool_calls=call, usage_metadata=used) for call in (*calls, [])]
    agent = create_agent(Model(messages=iter(replies)), [double])
    history = [("user", "Hello"), ("assistant", "Hi"), ("user", "Double 2")]
    result = getattr(agent, how)(
        {"messages": history}, {"callbacks": [recorder], "configurable": {"thread_id": 7}}
    )
    asyncio.run(result) if how == "ainvoke" else list(result)
    [run] = recorded(recorder, tmp_path)
    assert (run.input, run.output, run.tokens, run.domain, run.conversation) == (
        "Double 2",
        "4",
        36,
        "sums",
        "7",
    )
    assert run.version == keepgate.live(tmp_path).version
    assert [(s.arguments, bool(s.error)) for s in steps_of(run.messages)] == [
        ({"n": "two"}, True),
        ({"n": 2}, False),
    ]


def test_a_chain_a_bare_model_and_a_crash(recorder, tmp_path):
    config = {"callbacks": [recorder], "metadata": {"keepgate_version": "abc"}}
    RunnableLambda(lambda given: {"answer": double.invoke({"n": 3})}).invoke(
        {"question": "q", "k": 1}, config
    )
    Model(messages=iter(["yes"])).invoke("ok?", config)
    with pytest.raises(ZeroDivisionError):
        RunnableLambda(lambda _: 1 / 0).invoke("divide", config)
    chain, model, crash = recorded(recorder, tmp_path)
    assert (chain.input, chain.output, chain.version, steps_of(chain.messages)[0].result) == (
        "q",
        "6",
        "abc",
        "6",
    )
    assert (model.input, model.output) == ("ok?", "yes")
    assert (crash.input, crash.error) == ("divide", "ZeroDivisionError: division by zero")


@pytest.fixture
def caplog(caplog):
    # An eval in this process, by another test, raises the root logger's level.
    caplog.set_level("WARNING")
    return caplog


def test_requests_go_on_while_the_store_is_locked_and_the_queue_is_bounded(
    recorder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(writer, "MOST_WAITING", 5)
    assert recorded(recorder, tmp_path) == []
    lock = sqlite3.connect(tmp_path / "checkpoints/runs.db")
    lock.execute("BEGIN IMMEDIATE")
    chain = RunnableLambda(str.upper).with_config(callbacks=[recorder])
    assert [chain.invoke("a") for _ in range(30)] == ["A"] * 30
    lock.close()
    assert 5 <= len(recorded(recorder, tmp_path)) <= 10
    assert "not recorded" in caplog.text


def test_a_missing_project_breaks_no_request(tmp_path, caplog):
    recorder = keepgate.Recorder(tmp_path / "absent")
    assert RunnableLambda(str.upper).invoke("a", {"callbacks": [recorder]}) == "A"
    recorder.flush()
    assert "not a keepgate project" in caplog.text


def test_keepgates_own_trials_are_not_production(recorder, tmp_path):
    chain = RunnableLambda(str.upper).with_config(callbacks=[recorder])
    assert asyncio.run(metered(chain.invoke, "a"))[0] == "A"
    assert recorded(recorder, tmp_path) == []


SERVER = """
import multiprocessing, keepgate
from langchain_core.runnables import RunnableLambda
chain = RunnableLambda(str.upper).with_config(callbacks=[keepgate.Recorder(".")])
def serve():
    for _ in range(20):
        chain.invoke("a")
chain.invoke("before the fork")
for _ in range(3):
    multiprocessing.get_context("fork").Process(target=serve).start()
serve()
"""


def test_forked_workers_store_everything_before_they_exit(recorder, tmp_path):
    subprocess.run([sys.executable, "-c", SERVER], cwd=tmp_path, check=True, timeout=120)
    assert len(recorded(recorder, tmp_path)) == 81
