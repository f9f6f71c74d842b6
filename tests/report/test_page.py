import json
import random
import re
import shutil
from dataclasses import asdict, replace

import pytest
from support import projects
from support.long_history import lengthen
from support.pages import SECRET, opened, section, written

from keepgate import Project
from keepgate.cases.identity import key_of
from keepgate.errors import SetupError
from keepgate.gate import Look, Row, Rules
from keepgate.project.versions import amend
from keepgate.records import Outcome
from keepgate.report import history, page
from keepgate.report.history import Step, lineage
from keepgate.report.scales import Axis, Span
from keepgate.wording import points


def release_of(project):
    return project.log(verdicts=["released"])[0]


def signed(fraction):
    return points(fraction).replace("-", "−")


def test_a_new_project_says_what_to_run(tmp_path):
    project = Project(projects.make(tmp_path / "new"))
    text = written(project)
    assert f"{project.show().version} is live" in section(text, "live")
    commands = {"versions": "run", "edits": "run", "denied": "check FILE", "decisions": "gate FILE"}
    commands |= {"tips": "learn", "parameters": "tune run", "production": "observe FILE"}
    for name, command in commands.items():
        assert f"keepgate {command}" in section(text, name)


def test_it_says_what_is_live_and_why(project):
    release, text = release_of(project), written(project)
    gain = release.details["evidence"]["gain"]
    for part in (
        f"{release.version} is live",
        release.at[:10],
        "approved by ana",
        release.reason,
        "skill +30",
    ):
        assert part in section(text, "live")
    assert f"{signed(gain['estimate'])} points {signed(gain['low'])} to {signed(gain['high'])}" in section(
        text, "versions"
    )
    assert "+0% cost +0% to +0%" in section(text, "versions")
    assert "not comparable" in section(text, "versions")


def test_a_candidate_that_waits_comes_first_and_is_not_called_live(lived):
    project, waiting = lived
    status = project.status()
    assert section(waiting, "live").startswith(f"Waiting for a person. Version {status.version}")
    assert f"{status.anchor} is live" in section(waiting, "live")
    assert "was pending" not in waiting
    assert "Waiting" not in section(answered := written(project), "live")
    assert "was pending" in section(answered, "decisions")


def test_a_decision_has_its_diff_guards_cases_policy_and_approver(project):
    release, text = release_of(project), written(project)
    evidence, shown = release.details["evidence"], opened(text, release.id)
    fixed = next(case for case in project.cases() if case.key == evidence["fixed"][0])
    assert f"ticket {fixed.input.split()[1]} [redacted secret]" in shown
    assert SECRET[:12] not in text
    for part in ("+ skill +30", "Approved by ana", "Read the diff.", f"{len(evidence['fixed'])} fixed"):
        assert part in shown
    for guard in evidence["guards"]:
        assert guard["name"].replace("_", " ") in shown.lower()
    assert re.search(r"Not measured: [^.]*hallucination rate", shown)
    assert "Cost $0.001 $0.001" in shown
    assert f"Policy {release.policy_hash[:12]}" in shown
    assert "scope: depth, bounds: [1, 9]" in section(text, "decisions")


def test_cases_that_are_gone_leave_their_keys(project):
    release = release_of(project)
    key = release.details["evidence"]["fixed"][0]
    projects.write_cases(project.folder.root, map(projects.case, range(50)))
    assert f"{key} text not found" in opened(written(project), release.id)
    project.folder.settings.write_text("target: [")
    text = written(project)
    assert key in opened(text, release.id)
    assert "The cases cannot be read" in opened(text, release.id)
    assert "keepgate.yaml" in section(text, "tips")


def test_a_look_on_other_case_files_shows_their_text(project):
    root = project.folder.root
    (root / "recent.jsonl").write_text(json.dumps(projects.case(999)))
    key, release = key_of(projects.case(999)["input"]), release_of(project)
    with project.folder.trace() as trace:
        run = trace.get(f"run:{release.run}").body
        request = run["request"] | {"cases": ["recent.jsonl"]}
        trace.append("run", run | {"request": request}, run="tuning", key="run:tuning")
        body = trace.numbered(release.id).body
        body["evidence"]["broken"] = [key]
        number = trace.append("decision", body, run="tuning", verdict="rejected").id
    assert "1 broken ticket 999 needs a queue right" in opened(written(project), number)
    (root / "recent.jsonl").unlink()
    assert f"1 broken {key} text not found" in opened(written(project), number)


def test_edits_are_grouped_by_their_fate_and_denials_by_their_rule(project):
    text, [edit] = written(project), release_of(project).details["edits"]
    low, high = (signed(edit["gain"] + side * 1.96 * edit["spread"]) for side in (-1, 1))
    assert re.search(
        rf"Released system_prompt: add .skill \+30.*{re.escape(f'{low} to {high}')}.*skill -40",
        section(text, "edits"),
    )
    denial, *older = project.log(verdicts=["denied"])
    assert f"out {denial.reason} {1 + len(older)}" in section(text, "denied")
    assert "- Be kind." in opened(text, denial.id)
    project.revert(who="bo")
    assert "Released, then reverted system_prompt" in section(text := written(project), "edits")
    assert f"{release_of(project).version} reverted" in section(text, "versions")


def test_a_persons_edit_shows_its_diff_and_no_gain(project):
    project.folder.agent.write_text(project.folder.agent.read_text().replace("depth: 3", "depth: 8"))
    live = section(written(project), "live")
    assert "A person edited" in live
    assert "- depth: 3 + depth: 8" in live
    assert "Gain" not in live


@pytest.mark.parametrize(("edited", "why"), [(False, "Pulled from another copy"), (True, "A person edited")])
def test_a_clone_without_the_trace(project, edited, why):
    shutil.rmtree(project.folder.data)
    if edited:
        project.folder.agent.write_text("system_prompt: Another.\n")
    assert why in section(written(project), "versions")


def test_a_look_that_compared_nothing_shows_its_failed_calls_and_no_gain(project):
    look = Look(100, 0.03, Rules())
    for case in [case for case in project.cases() if case.split == "sealed"][:5]:
        look.add(Row(case, Outcome("outage"), Outcome("ok", 1.0)))
    judgement = look.judgement()
    with project.folder.trace() as trace:
        body = trace.numbered(release_of(project).id).body | {"evidence": asdict(judgement), "edits": []}
        number = trace.append("decision", body, verdict=judgement.verdict).id
    shown = opened(written(project), number)
    assert "Failed calls candidate outage 5" in shown
    assert "points" not in shown


def test_a_canary_and_its_promotion(project):
    with project.folder.trace() as trace:
        amend(project.folder, trace, lambda lock: replace(lock, canary=0.1))
    assert "serves 10% of conversations" in section(written(project), "live")
    promotion = project.promote(who="cy")
    assert "Canary" not in section(text := written(project), "live")
    assert "Decided by cy" in opened(text, promotion.id)


def test_a_parameter_that_is_no_number_is_listed_without_a_chart(project):
    for params in ("{depth: 3, mode: fast}", "{depth: 4.5, mode: slow}"):
        project.folder.agent.write_text(f"system_prompt: Sort.\nparams: {params}\n")
        text = written(project)
    assert 'depth 3 → 4.5, mode "fast" → "slow"' in section(text, "parameters")
    assert re.findall(r'aria-label="From (\S+) to (\S+)\.', text) == [("3", "4.5")]


def test_tips_parameters_and_production(busy):
    text = written(busy)
    [tip, *_] = busy.tips()
    assert f"{tip.text} draft recovery" in section(text, "tips")
    assert "not measured" in section(text, "tips")
    assert "depth 3 → 5" in section(text, "parameters")
    assert "By bo." in section(text, "parameters")
    scores = [outcome.score for outcome in busy.outcomes() if outcome.scored]
    assert len(scores) == 2
    for score in scores:
        assert f"200 {score:.1%} 200 scored $0.001 250 ms 250 ms" in section(text, "production")
    assert "1 not measured not measured" in section(text, "production")
    revert = opened(text, busy.log(verdicts=["reverted"])[0].id)
    assert "Decided by keepgate watch" in revert
    assert re.search(r"In production: \d+ runs.* Score .* worse", revert)


def test_a_long_history_is_bounded_and_says_what_is_left_out(project, monkeypatch):
    lengthen(project, 1500, release_every=6)
    monkeypatch.setattr(page, "ROOM", 200_000)
    text, counts = written(project), project.status().decisions
    assert len(text.encode()) < 1_000_000
    assert f"has {history.MOST_VERSIONS} of 252 versions" in section(text, "versions")
    assert f"has {history.MOST_DENIED} of {counts['denied']:,} denials" in section(text, "denied")
    assert f"{counts['released']} released" in section(text, "decisions")
    releases = project.log(verdicts=["released"])
    assert "Guards" in opened(text, releases[0].id)
    assert f"keepgate show --decision {releases[150].id} has it" in opened(text, releases[150].id)
    ids = re.findall(r' id="([^"]+)"', text)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' href="#([^"]+)"', text)) <= set(ids)


def test_a_huge_field_is_cut_short(project):
    with project.folder.trace() as trace:
        denial = trace.last("decision", verdicts=["denied"])
        huge = {
            "diff": "---\n+++\n" + "+<&>\n" * 200_000,
            "reason": "\ud800" * 10**6,
            "rationale": "y" * 10**6,
        }
        number = trace.append("decision", denial.body | huge, verdict="denied", version=denial.version).id
    text = written(project)
    assert len(text) < 200_000
    assert f"Cut short here. keepgate show --decision {number} has all of it" in opened(text, number)


def test_the_command_writes_where_it_is_told_and_spares_other_files(project, tmp_path):
    done = projects.cli("-C", project.folder.root, "report", "--out", "site/r.html", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) == {"path": str(tmp_path / "site/r.html")}
    assert (tmp_path / "site/r.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert project.report(project.report(tmp_path / "page")) == tmp_path / "page"
    before = project.folder.agent.read_bytes()
    for path in (project.folder.agent, tmp_path):
        with pytest.raises(SetupError, match="not an HTML file"):
            project.report(path)
    assert project.folder.agent.read_bytes() == before


@pytest.mark.parametrize("back", ["reverted", "edited", "pulled"])
def test_lineage_leaves_out_what_was_undone(back):
    first = Step("a", "", "first", None, None)
    moves = [("b", "released", "a"), ("c", "released", "b"), ("b", back, "c"), ("d", "edited", "b")]
    steps = [first, *(replace(first, version=v, how=how, previous=p) for v, how, p in moves)][::-1]
    assert [(step.version, step.how) for step in lineage(steps)] == [
        ("d", "edited"),
        ("b", "released"),
        ("a", "first"),
    ]


def test_an_axis_holds_every_value_and_has_a_few_ticks():
    rng = random.Random(0)
    for _ in range(2000):
        scale, offset = 10 ** rng.uniform(-6, 9), rng.choice([0, 0, 100])
        values = [scale * (offset + rng.uniform(-1, 1)) for _ in range(rng.randint(1, 4))]
        axis = Axis.over(values)
        assert all(0 < axis.share(value) < 1 for value in values)
        assert 2 <= len(axis.ticks) <= 5
    assert 0 in Axis.over([0, 0]).ticks


def test_only_an_interval_clear_of_zero_has_a_direction():
    spans = [Span(0.2, 0.1, 0.3), Span(-0.2, -0.3, -0.1), Span(0.2, 0.0, 0.3), Span(0.2)]
    assert [span.sign for span in spans] == ["up", "down", "unclear", "unclear"]
