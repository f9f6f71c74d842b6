"""`watch:` in keepgate.yaml. What counts as worse comes from `gate:`."""

from pydantic import Field

from keepgate.project.section import Section


class WatchSettings(Section):
    revert: bool = True
    """If false, a regression is only an alert."""
    days: float = Field(default=30, gt=0)
    """Without a canary, a regression found later than this after the release is only an alert."""
    baseline_runs: int = Field(default=5000, ge=1)
    """Without a canary, how many of the previous version's latest runs it is compared with."""
    promote_after: int = Field(default=2000, ge=1)
    """Runs of a canary after which everyone gets it, unless it has been shown worse."""
