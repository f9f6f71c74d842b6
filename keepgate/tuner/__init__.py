"""The slow tuner: when to propose new parameter values, on which cases, and how far. See docs/tuner.md."""
