"""What a verdict rests on (settings, policy and cases), read from the project folder."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from keepgate.cases import Cases
from keepgate.firewall import Policy, load_policy
from keepgate.project.folder import Folder
from keepgate.project.settings import Settings, read_settings
from keepgate.records import Case
from keepgate.secrets import learn_secrets


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    policy: Policy
    cases: Cases
    seals: dict[str, str]
    """A hash of each thing that must not change between a run's start and its release."""


def read_inputs(folder: Folder, case_files: Sequence[str] | None = None) -> Inputs:
    settings, policy = read_settings(folder.settings), load_policy(folder.policy)
    if settings.model and (name := settings.model.api_key_env):
        learn_secrets({"API_KEY": os.environ.get(name) or folder.variables().get(name)})
    cases = replace(settings.case_files, names=case_files or settings.cases).read(folder)
    seals = {
        "policy": policy.hash,
        "cases": cases.digest,
        "scorer": digest(settings.scorer, source_digest(folder, settings.scorer)),
        "gate settings": digest(asdict(settings.gate), settings.release),
        "target settings": digest(settings.model_dump(mode="json", include={"target", "model", "router"})),
    }
    return Inputs(settings, policy, cases, seals)


def fingerprint(folder: Folder, settings: Settings) -> str:
    """A hash of everything, but config and case, that a result depends on."""
    neighbours = [folder.root / settings.router.neighbours] if settings.router else []
    files = sorted({*_code(folder.root), *neighbours})
    names = {"target", "scorer", "model", "router", "applier", "repeats", "revision"}
    return digest(
        settings.model_dump(mode="json", include=names),
        [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()],
    )


def case_digest(case: Case) -> str:
    """A hash of everything in a case that its result depends on."""
    return digest(case.input, case.target, case.context, case.relevant)


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def source_digest(folder: Folder, spec: str) -> str:
    """A hash of the project's module that `module:name` names. Empty for anything else."""
    module = folder.root.joinpath(*spec.partition(":")[0].split("."))
    files = (module.with_suffix(".py"), module / "__init__.py") if ":" in spec and "/" not in spec else ()
    return "".join(hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file())


def _code(root: Path) -> Iterator[Path]:
    """Every Python file of the project, since a target may import any of them at any time."""
    for parent, folders, files in os.walk(root):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and name not in ("checkpoints", "node_modules", "site-packages", "__pycache__")
        ]
        yield from (Path(parent, name) for name in files if name.endswith(".py"))
