"""The text of a new project's files."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

from ruamel.yaml import YAML

from keepgate.records import Case

_TEMPLATES = Path(__file__).parent / "template"
_OPTIONAL = ("id", "domain", "must_pass", "relevant", "context")


def template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def settings_text(cases: str, model: Mapping[str, str], neighbours: str | None, labels: Sequence[str]) -> str:
    """`labels` are those that no neighbour has, and that the router could otherwise never give."""
    router = ""
    if neighbours:
        router = "\n# Labelled messages that the router retrieves. They are never used as cases.\n"
        router += f"router:\n  neighbours: {neighbours}\n"
        router += f"  labels: {_flow(list(labels))}\n" if labels else ""
    return Template(template("keepgate.yaml")).substitute(
        target="router" if neighbours else "chat", cases=cases, model=model_text(model), router=router
    )


def model_text(model: Mapping[str, str]) -> str:
    return _flow(dict(model))


def cases_text(cases: Iterable[Case]) -> str:
    lines = []
    for case in cases:
        record = {"input": case.input, "target": case.target}
        record |= {name: value for name in _OPTIONAL if (value := getattr(case, name)) not in (None, False)}
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    return "".join(lines)


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _flow(value: object) -> str:
    """YAML on one line, quoted wherever a name such as 007 would otherwise change its type."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 1_000_000
    yaml.dump(value, text)
    return text.getvalue().strip()
