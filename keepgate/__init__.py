"""Let an LLM agent improve its own config inside a boundary, and release only on evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keepgate.errors import KeepgateError, SetupError

if TYPE_CHECKING:
    from keepgate.api import Project
    from keepgate.fleet import run_many
    from keepgate.runs.recorder import Recorder
    from keepgate.scaffold import init
    from keepgate.serving import live
    from keepgate.tips.middleware import LessonsMiddleware as LessonsMiddleware
    from keepgate.tips.retrieval import lessons

# Without the middleware, so that `import *` works where LangChain is not installed.
__all__ = ["KeepgateError", "Project", "Recorder", "SetupError", "init", "lessons", "live", "run_many"]

# Imported on first use, so that a serving process and the quick commands load only what they need.
_HOMES = {
    "Project": "api",
    "init": "scaffold",
    "live": "serving",
    "run_many": "fleet",
    "lessons": "tips.retrieval",
    "LessonsMiddleware": "tips.middleware",
    "Recorder": "runs.recorder",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepgate' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"keepgate.{_HOMES[name]}"), name)
    return globals()[name]
