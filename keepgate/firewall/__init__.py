"""Decides what may change. It is pure, and costs no model call."""

from keepgate.firewall.checks import Firewall
from keepgate.firewall.loading import load_policy
from keepgate.firewall.policy import Limits, Policy, Rule, Ruling

__all__ = ["Firewall", "Limits", "Policy", "Rule", "Ruling", "load_policy"]
