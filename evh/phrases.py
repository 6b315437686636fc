"""Pieces of messages: commands to paste, lists of names and counts."""

import shlex
from collections.abc import Iterable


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


def hint(wrong: str, valid: Iterable[str]) -> str:
    """The fix for a name that does not exist: the nearest that does, or a few to choose from."""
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


def one_line(text: str) -> str:
    """Line breaks, terminal escapes and direction overrides, spelled out in place of acting."""
    if text.isprintable():
        return text
    harmless = "\u00a0\u200d\u202f\u3000"
    return "".join(c if c.isprintable() or c in harmless else ascii(c)[1:-1] for c in text)
