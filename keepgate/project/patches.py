"""A candidate as a patch, so that what the firewall denies can go through code review."""

from __future__ import annotations

import difflib
import tempfile
from pathlib import Path

from keepgate.config.edits import combine, split
from keepgate.config.files import write_config
from keepgate.errors import SetupError
from keepgate.project.folder import Folder
from keepgate.project.history import Decision
from keepgate.project.versions import Released
from keepgate.trace import Trace


def patch_of(folder: Folder, trace: Trace, live: Released, decision: Decision) -> str:
    if decision.version is None:
        raise SetupError(
            f"Decision {decision.id} is not about a whole candidate. Pick a denied or rejected one."
        )
    before, after = trace.config(decision.details["base"]), trace.config(decision.version)
    wanted = after if before == live.config else combine(live.config, split(before, [], after))
    old = folder.agent.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "agent.yaml")
        copy.write_bytes(old)
        write_config(copy, wanted, expect=live.version)
        new = copy.read_bytes()
    if new == old:
        raise SetupError(f"Decision {decision.id} would change nothing in today's agent.yaml.")
    lines = difflib.diff_bytes(
        difflib.unified_diff, old.splitlines(True), new.splitlines(True), b"a/agent.yaml", b"b/agent.yaml"
    )
    ended = (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return b"".join(ended).decode()
