import base64
import json
import random
from pathlib import Path

import pytest

from evh.errors import EvhError
from evh.redaction.redactor import REDACTED, Redactor

DATA = Path(__file__).parents[2].parent / "shared" / "data"
BODY = "a1B2c3D4e5" * 4
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEYS = [
    *(prefix + BODY for prefix in ["sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "github_pat_"]),
    *(prefix + BODY for prefix in ["hf_", "gsk_", "xoxb-", "sk_live_", "glpat-", "ya29.", "xai-"]),
    "hf_" + "aBcDeFgHiJkLmNoPq" * 2,
    "AKIA" + BODY[:16].upper(),
    "AIza" + BODY[:35],
    "eyJ" + f"{BODY}.eyJ{BODY}.{BODY}",
    f"{PEM}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\nab==\n-----END RSA PRIVATE KEY-----",
    f"{PEM}\\n{BODY}\\n{BODY}",
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
@pytest.mark.parametrize("frame", ["{}", "Use {}, then.", '"a\\n{}"', "x%20{}&y", "密钥{}。"])
def test_known_shapes(key, frame):
    assert Redactor().text(frame.format(key)) == frame.format(REDACTED)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("Authorization: Bearer {}", "abc.def-ghi"),
        ("sent Bearer {}.", BODY),
        ("Basic {} was refused", base64.b64encode(b"user:pw1").decode()),
        ("postgres://app:{}@db.example/x", "p@ss:word"),
        ("redis://:{}@db.example", "swordfish"),
        ("https://example.com/?a=1&api_key={}&b=2", "swordfish"),
        ("https://example.com/?key={}", BODY),
        ("model=m,api_key={},max_tokens=5", "abc123def"),
        ("pretrained=m,token={},dtype=auto", BODY),
        ("export SERVICE_TOKEN={}", BODY),
        ("aws_secret_access_key = {}\n", BODY + "/+x"),
        ('{{"password": "{}"}}', "hunter2(abc)"),
        ('{{\\"apiKey\\": \\"{}\\"}}', BODY),
        ("os.environ['MY_API_KEY'] = '{}'", BODY),
        ("x-api-key: {}", BODY),
        ("https://hooks.slack.com/services/{}", "T01/B01/" + BODY),
    ],
)
def test_secrets_known_by_their_place(frame, secret):
    assert Redactor().text(frame.format(secret)) == frame.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "password = input()",
        "password = password1; secret=base64_secret; password=form.password2",
        "secret=b64decode(blob)",
        'Client(api_key=os.environ["KEY"], max_tokens=12345678)',
        "connect(api_key=api_key, password: str)",
        'api_key="YOUR_API_KEY_123"',
        "Authorization: Bearer $TOKEN or Authorization: Bearer YOUR_TOKEN",
        "postgres://user:{password}@host and http://localhost:8000/a@b",
        "The secret: patience. Basic understanding of the bearer instruments-and-bonds.",
        "a task-specific-fine-tuning-run-2024 with sk-learn-compatible-estimators",
        f"It starts with {PEM} and ends with -----END RSA PRIVATE KEY-----.",
        "write to ann@example.com",
    ],
)
def test_prose_and_code_stay(text):
    assert Redactor().text(text) is text


def test_named_values_in_each_spelling():
    redactor = Redactor(["", "EMPTY", 'open "se/same"\n', "abcdefgh12", "gh12345678"])
    text = 'EMPTY open "se/same" open \\"se/same\\" open%20%22se%2Fsame%22 abcdefgh12345678'
    assert redactor.text(text) == "EMPTY" + f" {REDACTED}" * 4


def test_emails_on_request():
    assert Redactor(emails=True).text("To josé.b+x@mail.example.org.") == f"To {REDACTED}."


@pytest.mark.parametrize(
    ("pattern", "text", "redacted"),
    [
        (r"(?i)case-\d+", "see CASE-12.", "see #."),
        (r"[A-Z]{3,}", "an ABC b", "an # b"),
        (r"[A-Z]{3}.{6}", "ABC123456 and the rest", "# and the rest"),
        (r"\d*", "a12b", "a#b"),
        (r"", "ab", "ab"),
        (r"^a", "aaa", "#aa"),
        (r"(?<!a)a", "b" + "a" * 50, "#"),
    ],
)
def test_project_patterns(pattern, text, redacted):
    assert Redactor(patterns=[pattern]).text(text) == redacted.replace("#", REDACTED)


def test_a_bad_pattern_is_named():
    with pytest.raises(EvhError, match=r"'\(a' in `patterns`"):
        Redactor(patterns=["(a"])


def test_values_under_secret_keys():
    secret = ["api_key", "OPENAI_API_KEY", "Authorization", "clientSecret", "access_token"]
    plain = dict.fromkeys(["max_tokens", "api_key_env", "token", "eos_token", "secretary"], "x")
    plain |= {"password": None, "secret": "", "passwd": {"type": "string"}}
    value = [{**dict.fromkeys(secret, "x"), "x-api-key": ["x"], "plain": plain}]
    (redacted,) = Redactor().value(value)
    assert redacted == {**dict.fromkeys(secret, REDACTED), "x-api-key": [REDACTED], "plain": plain}
    assert redacted["plain"] is plain
    assert value[0]["api_key"] == "x"


def test_colliding_keys_keep_their_entries_in_any_order():
    value = {KEYS[0]: 1, KEYS[1]: 2, REDACTED: 3}
    expected = {f"{REDACTED} (2)": 1, f"{REDACTED} (3)": 2, REDACTED: 3}
    assert Redactor().value(value) == Redactor().value(dict(reversed(value.items()))) == expected


@pytest.mark.slow
def test_idempotent_on_random_mixtures():
    rng = random.Random(1)
    parts = [
        *KEYS,
        REDACTED,
        BODY,
        *["password=", "Bearer", "Basic", "://", ":", "@", '"', "[", "]", "a.io", "?"],
        " ",
    ]
    patterns = [r"\d", r"RED", r"\]\W", r"x*", r"\bB", r"\S{30}", r".$", r"\[", r"\("]
    for _ in range(500):
        redactor = Redactor(["REDACTED"], rng.sample(patterns, rng.randrange(3)), emails=True)
        texts = ["".join(rng.choices(parts, k=rng.randrange(6))) for _ in range(5)]
        value = dict(zip(texts, reversed(texts), strict=True))
        once = redactor.value(value)
        assert len(once) == len(value)
        assert redactor.value(once) is once


@pytest.mark.parametrize("unit", ["sk-", "-eyJ", "://a:", "a.", "secret=", PEM, "Bearer ", "?a"])
def test_long_near_misses_stay(unit):
    text = unit * (200_000 // len(unit)) + " @"
    assert Redactor(emails=True).text(text) is text


@pytest.mark.sweep
@pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
@pytest.mark.parametrize("folder", ["gsm8k", "bbh"])
def test_real_outputs_stay(folder):
    lines = [line for f in (DATA / folder).glob("*.jsonl") for line in f.read_bytes().splitlines()]
    rows = list(map(json.loads, lines))
    assert len(rows) > 900
    assert Redactor(emails=True).value(rows) is rows


def test_fields_that_only_sound_secret_stay():
    plain = {
        "prior_authorization": "needed for an MRI",
        "authorization": "Denied",
        "trade_secret": "the recipe",
        "has_password": "unclear",
    }
    assert Redactor().value(plain) is plain
    headers = dict.fromkeys(["Proxy-Authorization", "HTTP_AUTHORIZATION", "x-authorization"], "x")
    secret = headers | {"upstream_authorization": "a1b2c3d4e5f6g7", "db_password": "swordfish"}
    assert Redactor().value(secret) == dict.fromkeys(secret, REDACTED)
