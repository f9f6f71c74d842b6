"""`tune:` in keepgate.yaml."""

from typing import Literal

from pydantic import Field

from keepgate.project.section import Section

_TEN_YEARS = 3650


class TuneSettings(Section):
    warmup_runs: int = Field(default=100, ge=0)
    warmup_days: int = Field(default=30, ge=0, le=_TEN_YEARS)
    period_days: int = Field(default=28, ge=1, le=_TEN_YEARS)
    max_calls: int | None = Field(default=None, ge=0)
    """For one tuning. By default, the budget of a run."""
    drift_factor: float = Field(default=2, gt=1)
    feedback: Literal["volunteered", "sampled"] = "volunteered"
    """`sampled`: whether a run gets a score has nothing to do with how well it went."""
