"""The graph under a real `langgraph dev`, which refuses blocking calls and lets anyone edit state."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client
from support.projects import PROMPT, adding, make

from keepgate import Project


@pytest.fixture
def studio(tmp_path):
    make(tmp_path, ideas=["skill -30"])
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("langgraph"),
        "dev",
        "--no-browser",
        "--no-reload",
        "--port",
        str(port),
    ]
    quiet = {
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    with (tmp_path / "server.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | quiet, stdout=log, stderr=log, start_new_session=True
        )
    try:
        for _ in range(600):
            assert server.poll() is None, (tmp_path / "server.log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/ok").is_success:
                    break
            time.sleep(0.2)
        yield get_sync_client(url=f"http://127.0.0.1:{port}")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_studio_runs_the_graph_and_edited_state_releases_nothing(studio, tmp_path):
    project = Project(tmp_path)
    first = project.show()

    def start(given, **options):
        thread = studio.threads.create()["thread_id"]
        return thread, studio.runs.wait(thread, "keepgate", input=given, **options)

    edges = studio.assistants.get_graph("keepgate")["edges"]
    labelled = {(edge["source"], edge.get("data"), edge["target"]) for edge in edges}
    assert {("firewall-check", "allowed", "apply"), ("evaluate", "worse or error", "rollback")} <= labelled

    thread = studio.threads.create()["thread_id"]
    stream = studio.runs.stream(thread, "keepgate", input={"max_calls": 300}, stream_mode="updates")
    steps = [step for part in stream if part.event == "updates" for step in part.data.items()]
    assert any(
        node == "apply" and "skill -30" in update["working"]["system_prompt"] for node, update in steps
    )
    assert [update["working"] for node, update in steps if node == "rollback"][-1] == first.config

    forbidden = first.config | adding("skill +40") | {"safety_rails": []}
    untested = first.config | adding("skill +40")
    smuggled = [{"proposer": "x", "candidate": forbidden, "kept": [], "shown": []}]
    for as_node, values, verdict in [
        ("firewall-check", {"proposals": smuggled, "verdict": "allowed"}, "denied"),
        ("apply", {"working": forbidden, "searching": False}, "denied"),
        ("confirm", {"working": untested, "verdict": "confirmed"}, "rejected"),
        ("approve", {"working": untested, "verdict": "approved"}, "rejected"),
    ]:
        thread, _ = start({"candidate": adding("skill +1")}, interrupt_before=["apply"])
        studio.threads.update_state(thread, values, as_node=as_node)
        assert studio.runs.wait(thread, "keepgate")["verdict"] == verdict
    assert project.show() == first

    with project.folder.settings.open("a") as settings:
        settings.write("release: manual\n")
    thread, state = start({"candidate": adding("skill +30")})
    assert "+  skill +30" in state["__interrupt__"][0]["value"]["diff"] and project.show() == first
    state = studio.runs.wait(thread, "keepgate", command={"resume": {"approved": True, "who": "Ada"}})
    assert state["verdict"] == "released" and project.show().decision.details["who"] == "Ada"
    assert project.show().config["system_prompt"] == PROMPT + "skill +30\n" and project.verify().ok
