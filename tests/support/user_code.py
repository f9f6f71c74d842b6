"""Writes a user's module where `module:name` finds it."""

import sys
import textwrap
import uuid

import pytest


@pytest.fixture
def module(tmp_path, monkeypatch):
    """`module(source)` returns the name of a new importable module."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def write(source):
        names.append(f"user_{uuid.uuid4().hex}")
        (tmp_path / f"{names[-1]}.py").write_text(textwrap.dedent(source))
        sys.path_importer_cache.pop(str(tmp_path), None)
        return names[-1]

    yield write
    for name in names:
        sys.modules.pop(name, None)
