"""The `keepgate` command. Each module here adds one group of commands, and imports nothing heavy."""

from keepgate.cli import deciding, history, learning, reporting, starting, tuning, upkeep, watching
from keepgate.cli.frame import keepgate

_GROUPS = (starting, deciding, history, reporting, learning, watching, tuning, upkeep)


def main() -> None:
    keepgate(prog_name="keepgate")
