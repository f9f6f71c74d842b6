"""The Python API. Each command is a method of `Project`, and each file here holds one group of them."""

from keepgate.api.deciding import Deciding
from keepgate.api.history import History
from keepgate.api.learning import Learning
from keepgate.api.reporting import Reporting
from keepgate.api.tuning import Tuning
from keepgate.api.upkeep import Upkeep
from keepgate.api.watching import Watching


class Project(Deciding, History, Learning, Watching, Tuning, Upkeep, Reporting):
    """A keepgate project, named by its folder."""
