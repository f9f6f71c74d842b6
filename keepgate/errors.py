"""Faults. Denied and rejected are results, and are never raised."""


class KeepgateError(Exception):
    """A fault whose message says where, what, and what to do next."""

    exit_code = 4


class SetupError(KeepgateError):
    """Wrong usage or configuration: a person has to change something."""

    exit_code = 2


class OutageError(KeepgateError):
    """The provider has stopped answering. The run can be resumed."""


class EvaluationError(KeepgateError):
    """Evaluation itself broke, so what was under trial is rolled back."""


class BudgetError(KeepgateError):
    """One more call would pass a cap."""


class UnusableReplyError(KeepgateError):
    """A proposer's or judge's reply cannot be read. It is logged, and the loop goes on."""
