"""`keepgate.yaml`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from keepgate.config.files import read_yaml
from keepgate.config.values import plain
from keepgate.errors import SetupError
from keepgate.gate import Rules
from keepgate.models.settings import ModelSettings, RouterSettings
from keepgate.project.case_files import CaseFiles
from keepgate.project.section import Section
from keepgate.tips.settings import TipsSettings
from keepgate.tuner.settings import TuneSettings
from keepgate.upkeep.settings import MaintainSettings
from keepgate.watch.settings import WatchSettings

OneOrMore = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Budget(Section):
    max_calls: int | None = Field(default=None, ge=0)
    max_usd: float | None = Field(default=None, ge=0)
    max_minutes: float | None = Field(default=None, ge=0)


class SearchSettings(Section):
    pool: int | None = Field(default=None, ge=1)
    seed: int | None = Field(default=None, ge=0)


class Settings(Section):
    target: str
    cases: OneOrMore
    scorer: str = "exact"
    columns: dict[str, str] = Field(default_factory=dict)
    proposers: OneOrMore | None = None
    model: ModelSettings | None = None
    router: RouterSettings | None = None
    release: Literal["auto", "manual"] = "auto"
    applier: str | None = None
    budget: Budget = Budget()
    gate: Rules = Rules()
    search: SearchSettings = SearchSettings()
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    calls_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=60, gt=0)
    patience: float = Field(default=120, gt=0)
    repeats: int = Field(default=1, ge=1, le=100)
    revision: str | int | None = None
    canary: float | None = Field(default=None, gt=0, lt=1)
    dask: str | None = None
    webhook: str | None = None
    tips: TipsSettings = TipsSettings()
    watch: WatchSettings = WatchSettings()
    tune: TuneSettings = TuneSettings()
    maintain: MaintainSettings = MaintainSettings()

    @property
    def case_files(self) -> CaseFiles:
        return CaseFiles(self.cases, self.columns, self.router.neighbours if self.router else None)

    @property
    def calls_at_once(self) -> int:
        # The local model answers one call at a time, and a queue in front of it would blur latency.
        return self.concurrency or (1 if self.model and self.model.is_local else 32)


def read_settings(path: Path) -> Settings:
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise SetupError(f"{path}:1: expected settings such as `target: my_agent:answer`.")
    given = {key: value for key, value in plain(document, str(path)).items() if value is not None}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] == "missing")
        raise SetupError(_explain(path, document, problems[0])) from None


def _explain(path: Path, document: Any, problem: Any) -> str:
    keys = problem["loc"]
    where, name = f"{path}:{_line(document, keys)}", ".".join(map(str, keys))
    if problem["type"] == "missing":
        return f"{where}: `{name}` is missing. Add it."
    if problem["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{where}: `{name}`: {problem['msg']}."
    known = _known(keys[:-1])
    close = get_close_matches(str(keys[-1]).lower(), known, 1)
    advice = f"Did you mean `{close[0]}`?" if close else f"The settings here are {', '.join(known)}."
    return f"{where}: `{name}` is not a setting. {advice}"


def _known(keys: Sequence[str]) -> list[str]:
    section: Any = Settings
    for key in keys:
        annotation = section.model_fields[key].annotation
        section = getattr(annotation, "__args__", [annotation])[0]
    return list(section.model_fields) if issubclass(section, BaseModel) else [f.name for f in fields(section)]


def _line(document: Any, keys: Sequence[Any]) -> int:
    line = 0
    for key in keys:
        if not isinstance(document, dict) or key not in document:
            break
        line, document = document.lc.data.get(key, [line])[0], document[key]  # type: ignore[attr-defined]
    return line + 1
