import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INSTALLED_AS = {
    "keepgate": "keepgate",
    "graph": "keepgate/graph",
    "nodes": "keepgate/nodes",
    "evals": "keepgate/scaffold/example/evals",
    "policies": "keepgate/scaffold/example/policies",
}
EXAMPLE = ("keepgate.yaml", "agent.yaml", "langgraph.json", "checkpoints/README.md")


def generated_or_linked(folder, names):
    return [
        name for name in names if name[0] == "." or name == "__pycache__" or Path(folder, name).is_symlink()
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of the tree as git checks it out without links, and its wheel, built through an sdist."""
    source = tmp_path_factory.mktemp("source")
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, source / name, ignore=generated_or_linked)
    (source / "checkpoints").mkdir()
    for name in (*EXAMPLE, "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source / name)
    expected = {f"keepgate/scaffold/example/{name}" for name in EXAMPLE} | {
        f"{place}/{path.relative_to(source / name).as_posix()}"
        for name, place in INSTALLED_AS.items()
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    for name in ("graph", "nodes"):
        (source / "keepgate" / name).write_text(f"../{name}")
    command = [sys.executable, "-m", "build", "--no-isolation"]
    result = subprocess.run(command, cwd=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        yield wheel, expected


def test_the_wheel_holds_every_source_file_and_nothing_else(built):
    wheel, expected = built
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_alone_can_create_the_example(built, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    built[0].extractall(site)
    code = "import sys, keepgate.scaffold as s; s.init(sys.argv[1]); print(s.__file__)"
    result = subprocess.run([sys.executable, "-c", code, project], cwd=site, capture_output=True, text=True)
    assert result.stdout.startswith(str(site)), result.stderr
    for name in (*EXAMPLE, "policies/firewall.yaml"):
        assert (project / name).read_text() == (ROOT / name).read_text()
    assert {path.name for path in project.glob("evals/*.jsonl")} == {
        path.name for path in ROOT.glob("evals/*.jsonl")
    }
