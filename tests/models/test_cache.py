import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepgate.errors import SetupError
from keepgate.models.files import cached_file
from keepgate.models.local import local_weights


def test_one_of_many_writes_the_file(cache):
    writes = []

    def write(path):
        writes.append(path)
        path.write_text("half")
        time.sleep(0.05)
        path.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached_file("f", write).read_text(), range(4))) == {"whole"}
    assert len(writes) == 1


def test_a_failed_write_leaves_nothing_and_says_what_to_do(cache):
    def fail(path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    with pytest.raises(SetupError, match=r"No space left.*KEEPGATE_CACHE"):
        cached_file("f", fail)
    assert cached_file("f", lambda path: path.write_text("whole")).read_text() == "whole"


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SetupError, match=r"pip install '\.\[local\]'"):
        local_weights()
