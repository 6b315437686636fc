"""What evh has to say when something is wrong: the cause, the place and the mend."""

import shlex
from collections.abc import Iterable

from msgspec import Struct


class Finding(Struct, frozen=True):
    """An error or a note."""

    code: str
    """Stable: programs may branch on it."""
    message: str
    """One line that names the cause and the place."""
    fix: str
    """The command, or failing that the edit, that mends it."""


class EvhError(Exception):
    """Something could not be done. `detail` holds a traceback of the project's own code."""

    def __init__(self, code: str, message: str, fix: str, detail: str = "") -> None:
        super().__init__(code, message, fix, detail)
        self.finding = Finding(code, message, fix)
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.finding.message} (fix: {self.finding.fix})"


class JudgeRequiredError(EvhError, RuntimeError):
    """The goal sets `judge_required`, and the judge gave no verdict on some item."""


def command(*words: str) -> str:
    """An evh command line that is safe to paste into a shell, whatever the names in it hold."""
    return " ".join(["evh", *map(_shell_word, words)])


def _shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # Bash and zsh read these escapes, and the command stays on one line.
    spelled = (
        chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in word.encode()
    )
    return f"$'{''.join(spelled)}'"


def missing_extra(extra: str, needed_for: str) -> EvhError:
    return EvhError(
        "missing-extra",
        f"{needed_for} needs evh's `{extra}` extra, which is not installed",
        f'in a clone of evh, run: pip install ".[{extra}]"',
    )


def hint(wrong: str, valid: Iterable[str]) -> str:
    """The mend for a name that does not exist: the nearest that does, or a few to choose from."""
    from difflib import get_close_matches

    names = list(valid)
    if nearest := get_close_matches(wrong, names, n=1, cutoff=0.5):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {listed(names, 8)}" if names else "there is none yet"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a message, cut short so that the message stays readable."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
