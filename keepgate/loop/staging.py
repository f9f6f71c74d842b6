"""Keeping an applier's outside system on the released version whenever nothing is under trial."""

from __future__ import annotations

from contextlib import ExitStack, closing

from keepgate.errors import KeepgateError
from keepgate.evaluation.client import Worker
from keepgate.evaluation.messages import Setup
from keepgate.project.folder import Folder
from keepgate.project.settings import Budget, read_settings
from keepgate.project.versions import current


def install_released(folder: Folder) -> None:
    """After a revert. If a run is using the system, the next one does this before anything else."""
    settings = read_settings(folder.settings)
    if not settings.applier:
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.exclusive("run", 0))
        except KeepgateError:
            return
        trace = stack.enter_context(folder.trace())
        live, worker = current(folder, trace), stack.enter_context(closing(Worker(folder, lambda _: None)))
        worker.call("open", Setup(folder.root, "revert", settings, "", Budget(), True, live.config, {}, 0))
        trace.append("stage", {"shows": None})
        worker.call("install", live.config)
        trace.append("stage", {"shows": live.version})
