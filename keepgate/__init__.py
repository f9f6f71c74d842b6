"""Let an LLM agent improve its own config inside a boundary, and release only on evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keepgate.errors import KeepgateError, SetupError

if TYPE_CHECKING:
    from keepgate.api import Project
    from keepgate.scaffold import init
    from keepgate.serving import live

__all__ = ["KeepgateError", "Project", "SetupError", "init", "live"]

# Imported on first use, so that a serving process and the quick commands load only what they need.
_HOMES = {"Project": "api", "init": "scaffold", "live": "serving"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepgate' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"keepgate.{_HOMES[name]}"), name)
    return globals()[name]
