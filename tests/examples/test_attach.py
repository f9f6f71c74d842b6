"""The four ways to attach an agent, through the real command. The model behind them is scripted."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml
from support.endpoint import Answer, Endpoint

EXAMPLES = Path(__file__).parents[2] / "examples"
KEEPGATE = Path(sys.executable).with_name("keepgate")


@pytest.fixture
def example(tmp_path):
    return lambda name: shutil.copytree(EXAMPLES / name, tmp_path / name)


def keepgate(folder, *arguments, model=None):
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    if model:
        env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"}
    command = [KEEPGATE, "-C", folder, *arguments, "--json"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return json.loads(done.stdout)


@contextmanager
def service(folder, named_in):
    """Starts the example's service on a free port, and points the example at it."""
    with subprocess.Popen([sys.executable, folder / "service.py", "0"], stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().decode().strip()
            assert url.startswith("http://127.0.0.1:")
            file = folder / named_in
            file.write_text(re.sub(r"http://127\.0\.0\.1:\d+", url, file.read_text()))
            yield url
        finally:
            process.terminate()


def released(folder):
    return yaml.safe_load((folder / "agent.yaml").read_text())


def order_desk(request):
    if request.messages[-1]["role"] == "tool":
        return request.last if "one word" in request.text else f"Your order is {request.last}."
    tool = "cancel_order" if re.search("cancel|no longer", request.last) else "order_status"
    return Answer(None, tool_calls=[(tool, {"number": int(re.search(r"\d+", request.last)[0])})])


def test_a_langgraph_agent_is_gated_without_side_effects(example):
    folder = example("langgraph_agent")
    with Endpoint(order_desk) as model:
        result = keepgate(folder, "gate", folder / "candidate.yaml", model=model)
    assert result["verdict"] == "released" and "one word" in released(folder)["system_prompt"]
    assert any(request.last == "cancelled" for request in model.requests)
    assert not (folder / "cancelled.txt").exists()


def converter(request):
    hours, minutes = map(int, re.findall(r"\d+", request.last))
    total = hours * 60 + minutes
    return str(total) if "number alone" in request.text else f"That makes {total} minutes."


def test_an_inspect_task_is_gated(example):
    folder = example("inspect_task")
    with Endpoint(converter) as model:
        result = keepgate(folder, "gate", folder / "candidate.yaml", model=model)
    assert result["verdict"] == "released" and "number alone" in released(folder)["system_prompt"]
    assert {tuple(m["role"] for m in request.messages) for request in model.requests} == {("system", "user")}


def test_a_run_teaches_an_http_endpoint(example):
    folder = example("http_endpoint")
    with (folder / "keepgate.yaml").open("a") as settings:
        settings.write("\nsearch: {seed: 1}\n")
    with service(folder, "keepgate.yaml"):
        result = keepgate(folder, "run")
    assert result["verdict"] == "released"
    assert len({exemplar["output"] for exemplar in released(folder)["exemplars"]}) > 1


def test_a_staging_service_ends_on_the_released_config(example):
    folder = example("staging_applier")

    def queue(url):
        return httpx.post(f"{url}/route", json="Where is my parcel?").json()["output"]

    with service(folder, "staging.py") as url:
        assert keepgate(folder, "gate", folder / "candidate.yaml", "--dry-run")["verdict"] == "released"
        assert queue(url) == "billing"
        assert keepgate(folder, "gate", folder / "candidate.yaml")["verdict"] == "released"
        assert queue(url) == "delivery"
