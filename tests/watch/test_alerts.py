import pytest
from support.production import webhook

from keepgate.alerts import alert


def test_an_alert_is_json_with_inert_text_and_no_secret():
    key = "sk-" + "aB3d" * 8
    with webhook() as (url, posted):
        assert alert(url, "maintain", "<!channel> full", {"note": key}) is None
    assert (posted[0]["kind"], posted[0]["message"]) == ("maintain", "<!channel> full")
    assert "<" not in posted[0]["text"] and key not in str(posted)


def test_the_url_may_be_in_a_variable(monkeypatch):
    assert "not set" in alert("${KEEPGATE_TEST_HOOK}", "kind", "message", {})
    with webhook() as (url, posted):
        monkeypatch.setenv("KEEPGATE_TEST_HOOK", url)
        assert alert("${KEEPGATE_TEST_HOOK}", "kind", "message", {}) is None
    assert len(posted) == 1


@pytest.mark.parametrize(("status", "ending"), [(503, ""), (302, ""), (200, " with spaces")])
def test_a_failure_is_told_without_the_url(status, ending):
    with webhook(status) as (url, _):
        problem = alert(url + ending, "kind", "message", {})
    assert "not sent" in problem and "very-private" not in problem


def test_only_http_is_spoken_and_no_webhook_is_no_problem(tmp_path):
    assert "http(s)" in alert((tmp_path / "hook").as_uri(), "kind", "message", {})
    assert alert(None, "kind", "message", {}) is None
