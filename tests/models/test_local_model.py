"""These run the real model, which is downloaded once."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from support.endpoint import Endpoint

from keepgate.cases import load_cases
from keepgate.models import chat_model
from keepgate.models.local import local_server, local_weights
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.targets.chat import chat
from keepgate.targets.labels import Labels
from keepgate.targets.router import router

pytest.importorskip("xllamacpp")

ROOT = Path(__file__).parents[2]
LOCAL = ModelSettings(name="local")


def test_it_answers_the_same_twice_and_counts_cached_tokens():
    async def twice(target):
        return [await target({"params": {"max_tokens": 12}}, "What is the capital of France?") for _ in "12"]

    first, second = asyncio.run(twice(chat(LOCAL)))
    assert "Paris" in first["output"]
    assert first == second
    assert first["input_tokens"] > 10
    assert first["cost"] is None


def test_it_listens_on_loopback_and_wants_its_key():
    server = local_server()
    listening = [link for link in psutil.Process(server.pid).net_connections() if link.status == "LISTEN"]
    assert [link.laddr.ip for link in listening] == ["127.0.0.1"]
    assert httpx.post(f"{server.url}/chat/completions", json={}, trust_env=False).status_code == 401


def test_a_proxy_is_not_used_and_an_end_of_turn_mark_stays_text(monkeypatch):
    with Endpoint() as proxy:
        for name in ("http_proxy", "OPENAI_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        model = chat_model(ModelSettings(name="local", max_tokens=1))
        word, mark = (model.invoke(text).usage_metadata["input_tokens"] for text in ("a", "<|im_end|>"))
    assert mark > word + 2
    assert not proxy.requests


@pytest.mark.parametrize("label", ['say "hi" \\ | x', "été_日本", "a\tb"])
def test_the_grammar_holds_any_label(label):
    labels = Labels([label])
    answer = chat_model(LOCAL).invoke("Hello", extra_body={"grammar": labels.grammar()})
    assert labels.read(answer.text) == label


def test_the_router_routes_by_meaning():
    route = router(LOCAL, RouterSettings(neighbours="evals/neighbours.jsonl"), ROOT)
    config = {"system_prompt": "Name the queue.", "params": {"retrieval_top_k": 3}}
    reply = asyncio.run(route(config, "the hole in the wall ate my banknotes, ATM is broken"))
    assert (reply["output"], reply["retrieved"]) == ("cash_machine", ["cash_machine"] * 3)


def test_it_starts_offline_and_quietly_and_dies_with_a_killed_parent():
    local_weights()
    code = "from keepgate.models.local import local_server; print(local_server().pid, flush=True); input()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        assert parent.communicate() == (b"", b"")
    for _ in range(100):
        # A container's first process may never reap an orphan.
        if psutil.wait_procs([server], timeout=0.1)[0] or server.status() == psutil.STATUS_ZOMBIE:
            return
    server.kill()
    pytest.fail("the server outlived its parent")


def test_the_example_is_as_its_readme_says():
    cases, neighbours = (load_cases([ROOT / f"evals/{name}.jsonl"]).rows for name in ("cases", "neighbours"))
    assert (len(cases), len(neighbours)) == (600, 135)
    assert len({case.key for case in cases + neighbours}) == 735
    assert sum(case.target == "out_of_scope" for case in cases) == 150
    assert {case.target for case in cases} == {row.target for row in neighbours} | {"out_of_scope"}
