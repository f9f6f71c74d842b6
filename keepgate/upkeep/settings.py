"""`maintain:` in keepgate.yaml."""

from pydantic import Field

from keepgate.project.section import Section


class MaintainSettings(Section):
    keep_days: float = Field(default=7, ge=0)
    """How long orphaned logs, and the checkpoints of runs that have ended, are kept."""
    min_free_mb: float = Field(default=500, ge=0)
    backups: int = Field(default=4, ge=1)
    backup_folder: str = Field(default="checkpoints/backups", min_length=1)
    """From the project folder. On another disk, it also survives the loss of this one."""
    skip_scan: list[str] = Field(default_factory=list)
    """Patterns of paths that the secret scan leaves out, such as `tests/*`."""
