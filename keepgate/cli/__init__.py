"""The `keepgate` command. Each module here adds one group of commands, and imports nothing heavy."""

import os

from keepgate.cli import deciding, history, learning, reporting, starting, tuning, upkeep, watching
from keepgate.cli.frame import keepgate

_GROUPS = (starting, deciding, history, reporting, learning, watching, tuning, upkeep)


def main() -> None:
    # The search's matrices are small: more threads only cost time, and take cores from the target.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keepgate(prog_name="keepgate")
