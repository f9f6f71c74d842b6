"""The built-in proposers. They get plain data, and only suggest: the firewall and the gate decide."""

from keepgate.proposers.catalogue import BUILT_IN, Proposer, built_in, default_names

__all__ = ["BUILT_IN", "Proposer", "built_in", "default_names"]
