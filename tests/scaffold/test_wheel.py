import json
import shutil
import subprocess
import sys
import sysconfig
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


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout_init_and_run_work_beside_a_users_graph_and_evals(
    built, tmp_path, way
):
    def sh(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    wheel, env, project = Path(built[0].filename), tmp_path / "env", tmp_path / "project"
    source, uv = wheel.parents[1], (sys.executable, "-m", "uv")
    if way == "git":
        sh("git", "init", "-q", cwd=source)
        sh("git", "add", "--", ":!dist", ":!*.egg-info", cwd=source)
        sh("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "t", cwd=source)
    sh(*uv, "venv", "--python", sys.executable, env)
    # The dependencies are borrowed. The checkout is not: it is reached through a .pth file, left unread.
    next(env.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    package = wheel if way == "wheel" else f"git+{source.as_uri()}"
    sh(*uv, "pip", "install", "--python", env, "--no-deps", "--no-build-isolation", "--offline", package)
    assert sh(env / "bin/python", "-c", "import keepgate.graph as g; print(g.__file__)").startswith(str(env))

    (project / "evals").mkdir(parents=True)
    (project / "evals/__init__.py").write_text("ANSWER = 'out_of_scope'")
    (project / "graph.py").write_text(
        "import evals\n"
        "def answer(config, input):\n"
        "    return evals.ANSWER if config['params']['retrieval_top_k'] > 3 else 'unsure'\n"
    )
    sh(env / "bin/keepgate", "init", ".", cwd=project)
    for name in (*EXAMPLE, "policies/firewall.yaml"):
        assert (project / name).read_text() == (ROOT / name).read_text()
    settings = project / "keepgate.yaml"
    settings.write_text(
        settings.read_text().replace(
            "router\n", "graph:answer\nproposers: parameters\nsearch: {seed: 1}\n", 1
        )
    )
    result = json.loads(sh(env / "bin/keepgate", "run", "--json", "--max-calls", "1500", cwd=project))
    assert result["verdict"] == "released"
