"""What one gate or run must not do to the next."""

import shutil

import pytest
from support.projects import PROMPT, adding, case, make, write_cases

from keepgate import Project, SetupError

CODE = """
def informed(config, input):
    return answer({"system_prompt": config["system_prompt"] + (HERE / "notes.txt").read_text()}, input)


def clumsy(config, input):
    tripped = "+15" in config["system_prompt"] and int(input.split()[1]) < 8
    return "wrong" if tripped else answer(config, input)["output"]


def broken(config, failures):
    raise KeyError("exemplars")
"""


def test_a_change_in_the_agents_data_is_not_credited_to_a_candidate(tmp_path):
    project = Project(make(tmp_path, code=CODE, target="agent:informed"))
    (tmp_path / "notes.txt").write_text("")
    project.gate(adding("Be brief."), dry_run=True)
    (tmp_path / "notes.txt").write_text("skill +35")
    assert project.gate(adding("Be very nice.")).verdict == "rejected"


def test_only_a_look_that_could_release_spends_the_error_budget(tmp_path):
    project = Project(make(tmp_path, target="agent:anwser"))
    with pytest.raises(SetupError, match="Did you mean 'answer'"):
        project.gate(adding("skill +1"))
    project.folder.settings.write_text(project.folder.settings.read_text().replace("anwser", "answer"))
    assert project.gate(adding("skill +1"), max_calls=3).verdict == "inconclusive"
    assert [project.gate(adding("skill +1")).evidence["level"] for _ in range(2)] == [0.03, 0.01]


def test_a_breaker_goes_alone_a_revert_stands_and_a_bad_cap_does_not_stick(tmp_path):
    project = Project(make(tmp_path, code=CODE, target="agent:clumsy", ideas=["skill +30", "skill +15"]))
    write_cases(tmp_path, (case(n, must_pass=n < 8) for n in range(300)))
    with pytest.raises(SetupError, match="cap on dollars"):
        project.run(max_usd=1)
    assert project.run().verdict == "released"
    assert project.show().config["system_prompt"] == PROMPT + "skill +30\n"

    project.revert()
    with pytest.raises(SetupError, match="No version came before"):
        project.revert()
    assert project.run().verdict == "nothing"
    assert "A person reverted it." in [decision.reason for decision in project.log()]


def test_proposers_that_only_crash_are_an_error(tmp_path):
    result = Project(make(tmp_path, code=CODE, proposers="agent:broken")).run(max_calls=200)
    assert result.verdict == "error" and "KeyError" in result.reason


def test_what_waits_is_superseded_and_bound_to_the_targets_code(tmp_path):
    project = Project(make(tmp_path, release="manual"))
    project.gate(adding("skill +30"))
    project.gate(adding("skill +40"))
    assert [decision.verdict for decision in project.log()] == ["pending", "rejected", "pending"]
    with (tmp_path / "agent.py").open("a") as code:
        code.write("answer = lambda config, input: 'wrong'")
    assert "code changed" in project.approve().reason and project.show().how == "first"


def test_going_to_another_branch_and_back_renews_no_looks(tmp_path):
    project = Project(make(tmp_path / "project"))

    def copy(source, destination):
        destination.mkdir(exist_ok=True)
        for name in ("agent.yaml", "keepgate.lock"):
            shutil.copy(source / name, destination)
        project.status()

    project.status()
    copy(project.folder.root, tmp_path / "old")
    project.gate(adding("skill +30"))
    copy(project.folder.root, tmp_path / "new")
    idle = adding("skill +30", "Be brief.")
    project.gate(idle)
    copy(tmp_path / "old", project.folder.root)
    copy(tmp_path / "new", project.folder.root)
    assert project.gate(idle).evidence["level"] == 0.01
