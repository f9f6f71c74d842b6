import base64
import hashlib
import uuid

import pytest

from keepgate.secrets import MARKER, holds_secret, redact, redact_all

BODY = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"


@pytest.mark.parametrize(
    "secret",
    [
        *(
            prefix + BODY
            for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "xoxb-1", "gsk_")
        ),
        "sk-" + "a" * 40,
        "AKIA" + BODY.upper()[:16],
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
        "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_known_shapes_become_the_marker(secret):
    assert redact(f'key="{secret}", next') == f'key="{MARKER}", next'
    assert redact(f'"line\\n{secret}"') == f'"line\\n{MARKER}"'
    assert holds_secret(secret) and holds_secret(redact(secret))


def test_credentials_in_headers_and_addresses():
    text = redact(f"Authorization: Bearer {BODY} at postgres://app:hunter2" + "@localhost/db")
    assert text == f"Authorization: Bearer {MARKER} at postgres://{MARKER}@localhost/db" == redact(text)


def test_ordinary_text_hashes_and_ids_are_left_alone():
    digests = [hashlib.sha256(str(number).encode()).digest() for number in range(500)]
    for text in [
        *(form for raw in digests for form in (raw.hex(), raw.hex()[:16], str(uuid.UUID(bytes=raw[:16])))),
        *(base64.b64encode(raw).decode() for raw in digests),
        "The task-force-on-risk-management-2024 met. I forgot my password: help! My token is lost.",
        "task-0123456789abcdef0123456789abcdef, sk-learn-compatible-estimators, sk-SK",
        "The bearer of internationalisation-related news wrote to a@example.com, see http://localhost:80/@a",
        "ASIAPACIFICREGIONALS",
    ]:
        assert redact(text) == text and not holds_secret(text)


def test_values_of_secret_variables_are_redacted_as_soon_as_they_are_set(monkeypatch):
    assert not holds_secret("x plain-value-42 y")
    monkeypatch.setenv("MY_SERVICE_TOKEN", "plain-value-42")
    assert redact_all({"plain-value-42": ["x plain-value-42 y", 1, None]}) == {
        MARKER: [f"x {MARKER} y", 1, None]
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "local"),
        ("OPENAI_API_KEY", "not-needed"),
        ("DB_PASSWORD", "password"),
        ("MAX_TOKENS", "10000000"),
        ("SSH_KEY", "/home/me/id"),
        ("CACHE_KEY", "0123456789ab"),
        ("MONKEY", "banana-bread"),
    ],
)
def test_stand_ins_and_other_variables_are_not_secrets(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert not holds_secret(f"some {value} here")
