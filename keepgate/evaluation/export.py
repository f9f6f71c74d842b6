"""A program that writes an inspect task's samples as a cases file."""

import json
import sys
from pathlib import Path

from keepgate.config.files import write_atomically
from keepgate.errors import SetupError
from keepgate.evaluation.entering import enter_project
from keepgate.targets.inspect_task import cases_of

if __name__ == "__main__":
    enter_project()
    try:
        rows = cases_of(sys.argv[1], Path.cwd())
    except SetupError as error:
        sys.exit(" ".join(str(error).split()))
    write_atomically(Path(sys.argv[2]), "".join(json.dumps(row) + "\n" for row in rows))
