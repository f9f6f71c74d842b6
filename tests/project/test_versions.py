import shutil
from dataclasses import replace

import pytest
from support.projects import PROMPT, make

from keepgate import Project, SetupError
from keepgate.config.values import version_of
from keepgate.project import versions
from keepgate.project.settings import read_settings


def release(project, line):
    folder = project.folder
    with folder.trace() as trace:
        live = versions.current(folder, trace)
        config = live.config | {"system_prompt": live.config["system_prompt"] + line + "\n"}
        body = {"reason": line, "base": live.version}
        versions.switch(
            folder,
            trace,
            config,
            lambda: versions.record_decision(folder, trace, "released", version_of(config), body),
            expect=live.version,
            change=lambda lock: replace(lock, looks=0),
        )
    return version_of(config)


@pytest.fixture
def project(tmp_path):
    return Project(make(tmp_path / "project", cases=10))


def test_a_persons_edit_is_a_version_and_the_anchor(project):
    first = project.show().version
    released = release(project, "Be brief.")
    assert project.status().anchor == first
    project.folder.agent.write_text(project.folder.agent.read_text() + "# Only a comment.\n")
    assert project.show().version == released

    project.folder.agent.write_text(project.folder.agent.read_text().replace("depth: 3", "depth: 4"))
    status = project.status()
    assert status.how == "edited" and status.anchor == status.version != released
    assert "+  depth: 4" in project.diff()
    project.revert(released[:6])
    assert (project.status().version, project.status().anchor) == (released, first)


def test_a_pulled_release_is_not_a_persons_edit(project, tmp_path):
    first = project.show().version
    released = release(project, "Be brief.")
    shutil.copytree(project.folder.root, tmp_path / "clone", ignore=shutil.ignore_patterns("checkpoints"))
    clone = Project(tmp_path / "clone")
    assert (clone.status().how, clone.status().version, clone.status().anchor) == ("pulled", released, first)
    assert clone.revert().version == first and clone.show().config["system_prompt"] == PROMPT


@pytest.mark.parametrize("step", ["write_lock", "write_config"])
def test_a_release_cut_off_between_trace_and_files_is_finished(project, monkeypatch, step):
    first = project.show().version
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(versions, step, lambda *_, **__: 1 / 0)
        release(project, "Be brief.")
    status = project.status()
    assert (status.how, status.anchor) == ("released", first)
    assert "Be brief." in project.folder.agent.read_text()


def test_what_was_live_at_a_moment(project):
    first = project.show()
    released = release(project, "Be brief.")
    assert project.show(at=first.since).version == first.version
    assert (project.show(at="2999-01-01").version, project.show(at="2999-01-01").why) == (
        released,
        "Be brief.",
    )
    with pytest.raises(SetupError, match="begins after"):
        project.show(at="2001-01-01")
    with pytest.raises(SetupError, match="not a date"):
        project.show(at="01/02/2027")


def test_revert_is_no_way_around_the_gate(project):
    project.gate({"safety_rails": []})
    with pytest.raises(SetupError, match="never live"):
        project.revert(project.log()[0].version)


def test_a_secret_in_the_config_is_refused(project):
    project.folder.agent.write_text("system_prompt: sk-proj-" + "a1B2" * 10)
    with pytest.raises(SetupError, match="`system_prompt` holds what looks like a secret"):
        project.show()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target: a:b\ncases: c\nscorrer: exact\n", r":3: `scorrer` is not a setting. Did you mean `scorer`"),
        ("target: a:b\ncases: c\ngate:\n  margn: 0.1\n", r":4: `gate.margn` is not a setting. Did you mean"),
        ("target: a:b\ncases: c\nmodel:\n  name: x\n  url: y\n", r":5: `model.url` is not a setting"),
        ("target: a:b\ncases: c\nrelease: sometimes\n", r":3: `release`: .*'auto' or 'manual'"),
        ("target: a:b\n", "`cases` is missing"),
        ("- a\n", ":1: expected settings"),
    ],
)
def test_a_mistake_in_the_settings_names_its_line(tmp_path, text, message):
    (tmp_path / "keepgate.yaml").write_text(text)
    with pytest.raises(SetupError, match=message):
        read_settings(tmp_path / "keepgate.yaml")
