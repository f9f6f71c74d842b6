"""Keeping an applier's outside system on the released version whenever nothing is under trial."""

from __future__ import annotations

from contextlib import ExitStack, closing

from keepgate.errors import KeepgateError
from keepgate.evaluation.messages import Setup
from keepgate.loop.supervisor import Supervisor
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
        setup = Setup(
            folder.root, "revert", settings, "", Budget(), True, current(folder, trace).config, {}, 0
        )
        # A worker's first act is to apply the released config, where the trace says that it is not shown.
        stack.enter_context(closing(Supervisor(trace, setup, None))).ready()
