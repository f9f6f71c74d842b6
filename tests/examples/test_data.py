"""benchmarks/data.py, against a loopback server that stands in for the source."""

import hashlib
import runpy
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from keepgate.errors import SetupError

NAME = "banking77/train.csv"
CONTENT = b'text,category\n"Two\nlines, one text",card_arrival\n'


@pytest.fixture
def data(tmp_path, monkeypatch):
    published = tmp_path / "source" / NAME
    published.parent.mkdir(parents=True)
    published.write_bytes(CONTENT)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    module = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "data.py"))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "source")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        module.SOURCES.clear()
        url = f"http://127.0.0.1:{server.server_port}/{NAME}"
        module.SOURCES[NAME] = module.Source(url, hashlib.sha256(CONTENT).hexdigest())
        module.published = published
        yield module
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_its_copy_is_damaged(data):
    data.fetch(NAME).write_text("damaged")
    assert data.fetch(NAME).read_bytes() == CONTENT
    data.published.unlink()
    assert data.banking77("train") == [("Two\nlines, one text", "card_arrival")]


def test_a_changed_or_missing_source_is_refused_and_nothing_is_kept(data, tmp_path):
    data.published.write_text("other")
    with pytest.raises(SetupError, match="has changed"):
        data.fetch(NAME)
    data.published.unlink()
    with pytest.raises(SetupError, match="pass --data"):
        data.fetch(NAME)
    assert not (tmp_path / "cache").exists()


def test_a_named_folder_is_checked_and_never_written(data, tmp_path):
    assert data.fetch(NAME, tmp_path / "source") == data.published
    with pytest.raises(SetupError, match="does not exist"):
        data.fetch(NAME, tmp_path / "elsewhere")
    data.published.write_text("other")
    with pytest.raises(SetupError, match="not the published file"):
        data.fetch(NAME, tmp_path / "source")
    assert data.published.read_text() == "other"
