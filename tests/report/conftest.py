import shutil

import pytest
from support import observed, production, projects
from support.pages import HOSTILE, SECRET, written

from keepgate import Project


@pytest.fixture(scope="session")
def lived(tmp_path_factory):
    """One real run, approved by a person, with markup wherever people and models can write.

    Gives the project, and its page as it was before the approval.
    """
    ideas = [f"skill +30 {HOSTILE}", "skill -40", {"safety_rails": [HOSTILE], "rationale": HOSTILE}]
    folder = projects.make(
        tmp_path_factory.mktemp("lived") / "<b>desk",
        ideas=ideas,
        policy=f"# {HOSTILE}\n{projects.POLICY}",
        release="manual",
    )
    rows = ({"input": f"ticket {n} {SECRET} \u202e{HOSTILE}", "target": "right"} for n in range(300))
    projects.write_cases(folder, rows)
    project = Project(folder)
    assert project.run(max_calls=600).verdict == "pending"
    waiting = written(project)
    assert project.approve(who=f"ana {HOSTILE}", reason="Read the diff.").verdict == "released"
    return project, waiting


@pytest.fixture
def project(lived, tmp_path):
    return Project(shutil.copytree(lived[0].folder.root, tmp_path / "<b>desk"))


@pytest.fixture(scope="session")
def busy(lived, tmp_path_factory):
    """The same project later: with traffic, a tip, a frozen parameter, and a revert by `watch`."""
    project = Project(shutil.copytree(lived[0].folder.root, tmp_path_factory.mktemp("busy") / "<b>desk"))
    status = project.status()
    production.observe(
        project,
        production.runs(status.anchor, 200, 0.9, cost=0.001, seconds=0.25),
        production.runs(status.version, 200, 0.2, cost=0.001, seconds=0.25),
        production.runs(HOSTILE, 1, None),
    )
    assert project.watch().action == "reverted"
    project.observe([observed.mended_date(id=f"run {n}", domain="<i>travel") for n in range(3)])
    project.learn()
    project.tune_freeze(values={"depth": 5}, who="bo", reason=HOSTILE)
    return project
