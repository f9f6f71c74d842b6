import importlib
import os

import pytest
from support.user_code import module  # noqa: F401


@pytest.fixture
def code(module):  # noqa: F811
    """`code(source)` gives a user's module, already imported, and `.spec(name)` its `module:name`."""

    def write(source):
        found = importlib.import_module(module(source))
        found.spec = lambda name: f"{found.__name__}:{name}"
        return found

    return write


@pytest.fixture(autouse=True)
def quiet_inspect(monkeypatch):
    monkeypatch.setitem(os.environ, "INSPECT_DISPLAY", "none")
