"""When a paid result stands in for a call, and when it must not."""

import random
import sys
from asyncio import run
from contextlib import closing
from dataclasses import replace

import pytest
from support.evaluating import NEW, OLD, bench, cases
from support.projects import make

from keepgate.evaluation.timing import Timing
from keepgate.loop.request import Request
from keepgate.loop.run import Run
from keepgate.project.folder import Folder
from keepgate.project.inputs import fingerprint
from keepgate.project.settings import read_settings

AGENT = """
import random, time
calls, draw, delay, crashing = [], random.Random(1), {}, [0.0]

def answer(config, input):
    calls.append((prompt := config["system_prompt"], input))
    time.sleep(delay.get(prompt, 0) + delay.get((prompt, int(input) % 8), 0))
    if prompt == "new" and draw.random() < crashing[0]:
        raise ValueError("tripped")
    return "right" if int(input) % 10 < (9 if prompt == "new" else 5) else "wrong"

def coin(config, input):
    calls.append(input)
    return draw.choice(["right", "wrong"])

def by_domain(output, target, case):
    return float(case.domain == "billing")
"""


@pytest.mark.parametrize("change", [{"input": "7"}, {"target": "x"}, {"context": "x"}, {"relevant": ("x",)}])
def test_a_case_is_known_by_its_content_and_not_its_id(tmp_path, code, change):
    agent, [case] = code(AGENT), cases(1)
    for same in (case, replace(case, id="9"), replace(case, **change)):
        run(bench(tmp_path, target=agent.spec("answer")).evaluator.screen([(OLD, [same])]))
    assert len(agent.calls) == 2


def test_a_scorer_that_reads_the_domain_is_asked_again_when_it_changes(tmp_path, code):
    agent, [case] = code(AGENT), cases(1)
    for domain, score in (("cards", 0), ("billing", 1)):
        worker = bench(tmp_path, target=agent.spec("answer"), scorer=agent.spec("by_domain"))
        assert run(worker.evaluator.screen([(OLD, [replace(case, domain=domain)])]))[0].score == score


@pytest.mark.parametrize(
    ("name", "addition"),
    [
        ("agent.py", "# Edited."),
        ("helper.py", "x = 1"),
        *(
            ("keepgate.yaml", line)
            for line in ("scorer: includes", "model: {name: m}", "revision: 2", "repeats: 2")
        ),
    ],
)
def test_code_scorer_and_model_are_part_of_the_key(tmp_path, name, addition):
    folder = Folder(make(tmp_path, cases=1))
    before = fingerprint(folder, read_settings(folder.settings))
    with (tmp_path / name).open("a") as file:
        file.write(f"{addition}\n")
    assert fingerprint(folder, read_settings(folder.settings)) != before


def test_an_edited_package_outside_the_project_is_run_again(tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    (library / "brain.py").write_text("SAYS = 'right'")
    monkeypatch.setenv("PYTHONPATH", str(library))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    late = (
        "\ndef late(config, input):\n    import brain\n    return brain.SAYS + os.environ.get('SUFFIX', '')\n"
    )
    folder = Folder(make(tmp_path / "project", cases=20, code=late, target="agent:late"))

    def output_and_calls():
        with closing(Run(folder, Request("gate", candidate={}))) as one:
            return one.worker.call("screen", [(OLD, cases(1))])[0].output, one.spend.calls

    assert [output_and_calls(), output_and_calls()] == [("right", 1), ("right", 0)]
    (library / "brain.py").write_text("SAYS = 'wrong'")
    assert output_and_calls() == ("wrong", 1)
    (folder.root / ".env").write_text("SUFFIX=ly")
    assert output_and_calls() == ("wrongly", 1)
    assert "brain" not in sys.modules


def test_repeats_are_real_calls_and_one_case_of_evidence(tmp_path, code):
    agent = code(AGENT)
    worker = bench(tmp_path, target=agent.spec("coin"), repeats=3)
    found = run(worker.compare(12))
    assert found["cases"] == 12 and len(agent.calls) == worker.spend.calls == 72
    assert {round(3 * outcome.score, 6) for outcome in run(worker.screen(12))} >= {1, 2}


def test_a_flaky_candidate_does_not_pass_by_trying_again(tmp_path, code):
    agent = code(AGENT)

    def verdict():
        return run(bench(tmp_path, target=agent.spec("answer")).compare(40))["verdict"]

    agent.crashing[0] = 0.5
    assert "released" not in [verdict() for _ in range(4)]
    agent.crashing[0] = 0
    assert verdict() == "released"


def stored_baseline(tmp_path, agent, count):
    run(bench(tmp_path, target=agent.spec("answer")).screen(count))
    agent.calls.clear()
    return bench(tmp_path, target=agent.spec("answer"))


def test_an_instant_target_is_not_timed_again(tmp_path, code):
    agent = code(AGENT)
    found = run(stored_baseline(tmp_path, agent, 40).compare(40))
    # Six are run again before the pass, to see that they still hold.
    assert found["verdict"] == "released" and [prompt for prompt, _ in agent.calls].count("old") == 6
    assert {g["status"] for g in found["guards"] if "latency" in g["name"]} == {"not measured"}


def test_a_provider_that_has_become_slower_is_not_held_against_the_candidate(tmp_path, code):
    agent = code(AGENT)
    worker = stored_baseline(tmp_path, agent, 30)
    agent.delay.update(old=0.1, new=0.1)
    found = run(worker.compare(30))
    assert found["verdict"] == "released" and found["metrics"]["released"]["latency_p50"] >= 0.1


@pytest.mark.parametrize("delay", [{"new": 0.15}, {("new", 1): 0.3}])
def test_a_stored_baseline_does_not_hide_a_slow_candidate(tmp_path, code, delay):
    agent = code(AGENT)
    worker = stored_baseline(tmp_path, agent, 56)
    agent.delay.update(delay)
    found = run(worker.compare(56, NEW))
    assert found["verdict"] == "rejected" and "latency" in found["reason"]


def test_stalls_of_a_busy_machine_ask_for_no_timing():
    timing, draw = Timing(0.05), random.Random(0)
    for n in range(500):
        stall = {side: 0.09 * (n == 0 or draw.random() < 0.02) for side in ("candidate", "released")}
        assert not timing.wanted() and not timing.alarming(stall)
