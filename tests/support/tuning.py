"""A scripted project whose answers depend on `depth`, and production's runs of it."""

from datetime import UTC, datetime, timedelta

from support.projects import make

from keepgate import Project
from keepgate.config.values import version_of
from keepgate.project.versions import current, record_decision, switch

AGENT = """
def answer(config, input):
    n, depth = int(input.split()[1]), config["params"]["depth"]
    return {"output": "right" if n % 100 < 10 * depth + 10 else "wrong", "cost": 0.001}
"""

POLICY = """\
jurisdiction:
  in:
    - {kind: prompt_mutation, scope: system_prompt}
    - {kind: parameter_mutation, scope: depth, bounds: [1, 9], max_move: 2}
    - {kind: parameter_mutation, scope: cutoff, bounds: [0.5, 0.9], max_move: 0.1}
"""

NOW = datetime.now(UTC)


def tunable(folder, *, params="depth: 3  # How deep.\n  cutoff: 0.8", policy=POLICY, **settings):
    make(folder, code=AGENT, policy=policy, **settings)
    (folder / "agent.yaml").write_text(f"system_prompt: Sort it.\nparams:\n  {params}\n")
    project = Project(folder)
    project.status()
    return project


def day(number):
    return NOW + timedelta(number)


def observe(project, days, daily=10, words="needs a queue"):
    """Runs of the live version, each scored, and corrected where it is wrong."""
    live, runs = project.show(), []
    for number in days:
        for n in range((number + 1000) * daily, (number + 1001) * daily):
            ticket = n * 37
            right = ticket % 100 < 10 * live.config["params"]["depth"] + 10
            told = {"output": "right", "score": 1} if right else {"output": "wrong", "score": 0}
            told |= {} if right else {"correction": "right"}
            at = day(number).isoformat()
            runs.append({"input": f"ticket {ticket} {words}", "at": at, "version": live.version, **told})
    assert project.observe(runs).added == len(runs)


def release(project, purpose="tune", **values):
    """What a run does once the gate has passed these values."""
    folder = project.folder
    with folder.trace() as trace:
        live = current(folder, trace)
        config = live.config | {"params": live.config["params"] | values}
        body = {"reason": "Better.", "purpose": purpose}

        def decide():
            return record_decision(folder, trace, "released", version_of(config), body)

        switch(folder, trace, config, decide, expect=live.version, change=lambda lock: lock)


def edit(project, old, new):
    text = project.folder.agent.read_text()
    assert old in text
    project.folder.agent.write_text(text.replace(old, new))
