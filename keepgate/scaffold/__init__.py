"""Creates new projects."""

from keepgate.scaffold.creation import SAMPLE, Created, copy_example, init

__all__ = ["SAMPLE", "Created", "copy_example", "init"]
