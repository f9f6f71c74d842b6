"""Tips: drafted from runs, gated like any edit, and retrieved at task time. Import the modules."""
