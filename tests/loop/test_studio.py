"""The graph under a real `langgraph dev`, which refuses blocking calls and lets anyone edit state."""

import shutil
from pathlib import Path

import pytest
from support.projects import PROMPT, adding, make
from support.studio import dev_server

from keepgate import Project


@pytest.fixture
def studio(tmp_path):
    make(tmp_path, ideas=["skill -30"])
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", tmp_path)
    with dev_server(tmp_path) as client:
        yield client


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
