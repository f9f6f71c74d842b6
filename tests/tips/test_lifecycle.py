"""Drafts through the real loop: firewall, screening and gate."""

import yaml
from support import projects
from support.observed import run

import keepgate
from keepgate.tips.standing import list_tips

# The right lesson adds 45 points until the agent is cured, the wrong one takes 40, and each costs tokens.
AGENT = """
import keepgate

def advised(config, input):
    lessons, n = keepgate.lessons(config, input), int(input.split()[1])
    helps = "`size` as a whole number" in lessons
    skill = 50 + (45 if helps or CURED else 0) - 40 * ("instead" in lessons)
    return {"output": "right" if n % 100 < skill else "wrong", "cost": (100 + len(lessons)) / 1e6}

CURED = False
"""
TASK = {"input": "This ticket needs a queue", "score": 1}
GOOD = run(("sort", {"size": "7"}, "Error: type"), ("sort", {"size": 7}, "ok"), **TASK)
WRONG = run(("rank", {}, "Error: down"), ("guess", {}, "ok"), **TASK)
UNWANTED = run(("peek", {}, "ok"), **TASK)


def make(folder, code=AGENT, **more):
    return keepgate.Project(
        projects.make(folder, cases=800, code=code, target="agent:advised", proposers=[], **more)
    )


def test_a_tip_earns_its_place_and_loses_it_when_it_stops_helping(tmp_path):
    project = make(tmp_path / "p")
    project.observe([GOOD, WRONG, UNWANTED])
    good, wrong, unwanted = project.learn().tips
    project.retire(unwanted.id)

    assert project.run(max_calls=1500).verdict == "released"
    assert keepgate.live(project.folder.root).config["tips"] == [good.entry]
    good, wrong, unwanted = (project.tip(tip.id) for tip in (good, wrong, unwanted))
    assert (good.status, wrong.status, unwanted.status) == ("live", "rolled_back", "retired")
    assert good.effect.gain > 0.2 and wrong.effect.gain < 0 and unwanted.effect is None
    assert good.removal is None

    # The search's own failures are runs too, and none of them is on a sealed case.
    learned = project.learn()
    assert learned.sealed == 0
    for tip in learned.tips:
        if tip.status == "draft":
            assert all(source.startswith("search-") for source in tip.sources)
            project.retire(tip.id)

    code = project.folder.root / "agent.py"
    code.write_text(code.read_text().replace("CURED = False", "CURED = True"))
    settings = yaml.safe_load(project.folder.settings.read_text())
    project.folder.settings.write_text(yaml.safe_dump(settings | {"tips": {"recheck_days": 0}}))
    assert "last measured" in project.tip(good.id).removal
    assert project.run(max_calls=1500).verdict == "released"
    assert keepgate.live(project.folder.root).config["tips"] == []
    assert project.tip(good.id).status == "removed"


def test_the_firewall_rules_on_a_draft(tmp_path):
    policy = "jurisdiction:\n  in:\n    - {kind: prompt_mutation, scope: tips, vocabulary: v.json}\n"
    project = make(tmp_path / "p", policy=policy)
    (project.folder.root / "policies/v.json").write_text('["known_term"]')
    project.observe(GOOD)
    project.learn()
    assert project.run(max_calls=200).verdict == "nothing"
    [tip] = list_tips(project.folder)
    assert tip.status == "denied" and "vocabulary" in tip.reason


THRIFTY = """
import keepgate

def advised(config, input):
    return {"output": "right", "cost": 0.001 if "reuse" in keepgate.lessons(config, input) else 0.003}
"""


def test_a_tip_that_only_saves_is_tried_though_no_case_fails(tmp_path):
    project = make(tmp_path / "p", code=THRIFTY)
    project.observe(run(*[("peek", {}, "ok")] * 3, **TASK))
    project.learn()
    assert project.run(max_calls=1500).verdict == "released"
    [tip] = project.tips()
    assert (tip.kind, tip.status) == ("optimization", "live") and tip.effect.cost_rise < -0.3
