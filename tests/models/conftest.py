import pytest


@pytest.fixture(autouse=True)
def no_provider(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KEEPGATE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
