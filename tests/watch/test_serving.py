import subprocess
import sys

import pytest
from support.production import release
from support.projects import make

from keepgate import Project, SetupError, live, serving


def test_serving_imports_nothing_heavy(tmp_path):
    release(Project(make(tmp_path)), canary=0.5)
    code = "import sys, keepgate; keepgate.live(sys.argv[1], 'c'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True)
    loaded = {name.partition(".")[0] for name in done.stdout.split()}
    assert "keepgate" in loaded
    assert not loaded & {"langgraph", "inspect_ai", "sqlite3", "numpy", "pydantic", "langchain_core"}


def test_files_are_read_again_only_when_they_change(tmp_path, monkeypatch):
    project, reads, read = Project(make(tmp_path)), [], serving.read_config
    monkeypatch.setattr(serving, "read_config", lambda path: reads.append(path) or read(path))
    first = [live(tmp_path).version for _ in range(100)]
    old, new = release(project)
    assert (set(first), live(tmp_path).version, len(reads)) == ({old}, new, 2)


def test_each_caller_gets_a_copy(tmp_path):
    live(make(tmp_path)).config["params"]["depth"] = 0
    assert live(tmp_path).config["params"]["depth"] == 3


def test_a_canary_gets_its_share_and_a_conversation_keeps_its_version(tmp_path):
    old, new = release(Project(make(tmp_path)), canary=0.2)
    served = [live(tmp_path, f"c{n}") for n in range(3000)]
    assert 0.17 < [one.version for one in served].count(new) / 3000 < 0.23
    assert {(one.version, "skill" in one.config["system_prompt"]) for one in served} == {(old, 0), (new, 1)}
    assert served[:200] == [live(tmp_path / "agent.yaml", f"c{n}") for n in range(200)]
    assert live(tmp_path).version == new


def test_a_persons_edit_ends_the_canary_and_a_broken_one_is_not_served(tmp_path):
    release(Project(make(tmp_path)), canary=0.2)
    agent = tmp_path / "agent.yaml"
    agent.write_text("system_prompt: Mine.\n")
    assert {live(tmp_path, str(n)).config["system_prompt"] for n in range(50)} == {"Mine."}
    agent.write_text("system_prompt: [")
    assert live(tmp_path).config == {"system_prompt": "Mine."}
    with pytest.raises(SetupError):
        live(agent)


def test_a_file_emptied_by_an_editor_is_not_served(tmp_path):
    before = live(make(tmp_path))
    (tmp_path / "agent.yaml").write_text("")
    assert live(tmp_path) == before
