import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args

import click
import pytest
from pydantic import BaseModel
from support.endpoint import Endpoint

import keepgate.cli
from keepgate import Project
from keepgate.project.settings import Settings

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
MANUAL = "\n".join(page.read_text() for page in ROOT.glob("docs/*.md"))
CODE = " ".join(re.findall(r"```.*?```|`[^`\n]+`", MANUAL, re.DOTALL))


def commands(group=keepgate.cli.keepgate, prefix=""):
    for name, command in group.commands.items():
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")


def settings(section):
    if is_dataclass(section):
        yield from (field.name for field in fields(section))
    elif isinstance(section, type) and issubclass(section, BaseModel):
        for name, field in section.model_fields.items():
            yield name
            for kind in get_args(field.annotation) or [field.annotation]:
                yield from settings(kind)


def undocumented(names):
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", CODE)]


def test_every_command_option_method_and_setting_is_documented():
    options = [max(p.opts, key=len) for _, c in commands() for p in c.params if isinstance(p, click.Option)]
    methods = [name for name in dir(Project) if not name.startswith("_")]
    names = [*dict(commands()), *options, *methods, *settings(Settings)]
    assert {"tune freeze", "--max-usd", "revert", "margin", "tool_calls"} <= set(names)
    assert undocumented([*names, "--no-such-option"]) == ["--no-such-option"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readmes_make_targets_run_the_demo_and_the_tests():
    targets = re.findall(r"^make (\w+)", README, re.MULTILINE)
    planned = subprocess.run(["make", "-n", *targets], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "keepgate demo" in planned.stdout and "pytest" in planned.stdout


def test_the_readmes_commands_run(tmp_path):
    """The hosted model is played by an endpoint that gives the label of the last example that it is shown."""
    script = next(block for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL) if "init" in block)
    [program] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    shutil.copytree(ROOT / "evals", tmp_path / "clone/evals")

    def copy_the_last_label(request):
        return next((m["content"] for m in reversed(request.messages) if m["role"] == "assistant"), "unsure")

    with Endpoint(copy_the_last_label) as endpoint:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path / "clone", env=env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
    project = Project(tmp_path / "mine")
    assert project.log(verdicts=["kept"]) and (tmp_path / "mine/report.html").is_file()
    command = [sys.executable, "-c", f"{program}\nprint(version)"]
    assert (
        subprocess.check_output(command, cwd=tmp_path / "mine", text=True).strip() == project.show().version
    )
