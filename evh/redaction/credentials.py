"""What credentials look like, and what only resembles one."""

import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

_SECRET_NAME = (
    r"api[_-]?key|pass(?:word|wd|phrase)|secret|(?:secret|access|private|account)[_-]?key"
    r"|(?:access|refresh|auth|api|session|bearer|hf|github)[_-]?token"
)
_ORDINARY_NAME = (
    r"(?i)\A(?:(?:is|has|needs?|requires?|contains|leaks|reveals|forgot)[_ -]"
    r"|(?:trade|top|open)[_ -]?secret\Z)"
)
_STATUS_WORDS = frozenset(
    {"yes", "no", "true", "false", "n/a", "unknown", "required", "not required", "optional"}
    | {"approved", "denied", "granted", "pending", "missing", "expired", "valid", "invalid"}
)


@lru_cache(maxsize=4096)
def names_secret(key: str) -> bool:
    return _finds(rf"(?i)(?:{_SECRET_NAME}|authorization|subscription-key|set-cookie)\Z", key)


def is_secret_field(key: str, value: str) -> bool:
    """For a key that `names_secret`: tells a credential from `prior_authorization: required`."""
    if value.casefold() in _STATUS_WORDS:
        return False
    if _finds(r"(?i)authorization\Z", key):
        is_header = _finds(
            r"(?i)(?:\A|\Ax[_-].*|(?:proxy|http|headers?)[._-]?|\.)authorization\Z", key
        )
        return is_header or _has_random_word(value)
    return not _finds(_ORDINARY_NAME, key) or _has_random_word(value)


def _has_random_word(text: str) -> bool:
    return any(_looks_random(word, 12) for word in text.split())


_compiled = cache(re.compile)


def _finds(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text) is not None


def _looks_random(text: str, shortest: int = 8) -> bool:
    if len(text) < shortest or not _finds("[A-Za-z]", text):
        return False
    # Without digits, capitals must come more often than the words of a name would bring them.
    return _finds("[0-9]", text) or len(_compiled("[a-z][A-Z]").findall(text)) > 4


def _is_placeholder(text: str) -> bool:
    return _finds(
        r"^(?:[{<*]|\$[{(]|\$[A-Za-z_]+\Z|%[s(]|\[REDACTED\]|[A-Z_]+\Z"
        r"|(?i:your|x{3}|(?:password|pass|pwd|secret|token)\Z))",
        text,
    )


def _is_literal(match: re.Match[str]) -> bool:
    return not _is_placeholder(match["secret"])


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tells `password=hunter2abc` from code and prose, such as `password = form.password1`."""
    text = match["secret"]
    if _is_placeholder(text):
        return False
    if match["quote"]:
        return _looks_random(text)
    if match.string.startswith(("(", "["), match.end()):
        return False
    is_variable = _finds(
        r"^[a-z_]+\d{0,3}(?:[._][a-z_]+\d{0,3})++\Z|^(?i:password|secret)\d\Z", text
    )
    return not is_variable and _looks_random(text, 16 if match["sign"] == " = " else 8)


def _is_login(match: re.Match[str]) -> bool:
    encoded = match["secret"]
    return len(encoded) % 4 == 0 and bool(re.fullmatch(rb"[ -9;-~]*+:[ -~]*", a2b_base64(encoded)))


class _Rule(NamedTuple):
    """A shape of credential.

    To keep time linear, a pattern that has read a long run must not fail and start again inside
    it. So it takes the whole run, and leaves the judging to `accepts`.
    """

    hints: str
    """The pattern is compiled and tried only where the lower-cased text has one of these words."""
    pattern: str
    """Its group `secret` is replaced."""
    accepts: Callable[[re.Match[str]], bool] = _is_literal

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        matches = _compiled(self.pattern, re.ASCII).finditer(text)
        return (match.span("secret") for match in matches if self.accepts(match))


# A word also starts after an escape, as in a quoted "...\nsk-..." or an encoded "Bearer%20sk-...".
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-F]{2})"
_QUOTE = r"""\\?["']"""
_ASSIGNED = (
    rf"(?:{_QUOTE}\]?)?(?P<sign>[ \t]{{0,8}}[=:][ \t]{{0,8}})(?P<quote>{_QUOTE})?"
    r"""(?P<secret>(?(quote)[^\s"'\\]++|[!#-%*+\--:=?-Z^_a-z|~]++))"""
)


def _prefixed(hints: str, shape: str) -> _Rule:
    pattern = rf"(?:(?<![A-Za-z0-9])|{_AFTER_ESCAPE})(?P<secret>{shape})"
    return _Rule(hints, pattern, lambda match: not _finds(r"^[a-z_-]+\Z", match["secret"]))


RULES = (
    _prefixed("sk-", r"sk-[\w-]{20,}"),  # OpenAI, Anthropic, OpenRouter, DeepSeek
    _prefixed("akia asia", r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    _prefixed("aiza ya29. gocspx-", r"AIza[\w-]{35}(?![\w+/-])|(?:ya29\.|GOCSPX-)[\w-]{20,}"),
    _prefixed("xox xapp-", r"(?:xox[abeprs]|xapp)-[\w-]{10,}"),  # Slack
    _prefixed("glpat- pypi-", r"glpat-[\w-]{20,}|pypi-AgE[\w-]{40,}"),
    _prefixed("xai- pplx-", r"(?:xai|pplx)-[A-Za-z0-9]{40,}"),
    # GitHub; Hugging Face, Groq, npm, Replicate; Stripe
    _prefixed(
        "_",
        r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"
        r"|(?:hf|gsk|npm|r8)_[A-Za-z0-9]{30,}|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    _Rule("hooks.slack", r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})"),
    _Rule("eyj", rf"(?:(?<![\w-])|{_AFTER_ESCAPE})(?P<secret>eyJ[\w-]{{8,}}+\.[\w-]++\.[\w-]*+)"),
    _Rule(
        "-----begin",
        r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[^-]|-(?!----))*+-----END [A-Z ]{1,40}-----"
        r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++))",  # The output was cut off in the key.
        lambda match: _finds("[A-Za-z0-9+/]{20}", match["secret"]),
    ),
    _Rule("://", r"""://[^\s:/"']*+:(?P<secret>[^\s/"'?]+)@"""),
    _Rule(
        "authorization",
        rf"(?i:authorization(?:{_QUOTE})? ?[:=] ?(?:{_QUOTE})?(?:bearer|basic|token)) "
        r"(?P<secret>[\w.~+/=-]{8,})",
        lambda match: _is_literal(match) and not _finds(r"^[A-Z]?[a-z]+\.?\Z", match["secret"]),
    ),
    _Rule(
        "bearer ",
        r"(?i:bearer) (?P<secret>[\w.~+/=-]*[\w=])",
        lambda match: _is_literal(match) and _looks_random(match["secret"], 16),
    ),
    _Rule("basic ", r"Basic (?P<secret>[A-Za-z0-9+/]{8,}+={0,2})", _is_login),
    _Rule("=", rf"(?i:[?&][\w-]{{0,20}}?(?:{_SECRET_NAME}))=(?P<secret>[\w.~+/%=-]{{4,}})"),
    _Rule(
        "=",
        r"(?i:[?&](?:key|sig|(?:x-amz-|x-goog-)?signature))=(?P<secret>[\w.~+/%=-]++)",
        lambda match: _looks_random(match["secret"], 20),
    ),
    _Rule("key pass secret token", rf"(?i:{_SECRET_NAME}){_ASSIGNED}", _is_assigned_secret),
    _Rule(
        "token",
        rf"(?:(?<![a-z_])token|TOKEN){_ASSIGNED}",
        lambda match: len(match["secret"]) >= 20 and _is_assigned_secret(match),
    ),
)
EMAIL = _Rule(
    "@",
    r"(?<![\wÀ-ɏ.%+-])(?P<secret>[\wÀ-ɏ.%+-]++@(?:[A-Za-z0-9-]++\.)+[A-Za-z]{2,})",
    lambda match: True,
)
