"""`tips:` in keepgate.yaml."""

from pydantic import Field

from keepgate.project.section import Section


class Triggers(Section):
    """What makes a run worth learning from although it succeeded. Null switches a limit off."""

    tool_calls: int | None = Field(default=20, ge=0)
    usd: float | None = Field(default=0.5, ge=0)
    seconds: float | None = Field(default=300, ge=0)
    expected_seconds: float = Field(default=60, ge=0)
    """`seconds` holds for tasks that were expected to take less than this."""
    repeats: int | None = Field(default=3, ge=2)
    corrections: bool = True


class TipsSettings(Section):
    triggers: Triggers = Triggers()
    per_run: int = Field(default=24, ge=0, le=500)
    """How many drafts and removals one `run` takes up."""
    recheck_days: float = Field(default=30, ge=0)
    model_calls: int = Field(default=20, ge=0)
    """How many drafts one `learn` may have reworded by the model."""
