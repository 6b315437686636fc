"""Pieces of messages: commands to paste, lists of names and counts."""

import re
import shlex
import sys
from collections.abc import Iterable
from functools import reduce
from itertools import groupby

FOR_POWERSHELL = sys.platform == "win32"


def command(*words: str) -> str:
    """An evh command line that is safe to paste into a shell, whatever the names in it hold."""
    return shell_line(["evh", *words])


def shell_line(words: Iterable[str]) -> str:
    """Any command, for a POSIX shell, or on Windows for PowerShell."""
    if not FOR_POWERSHELL:
        return " ".join(map(_posix_word, words))
    match list(map(_powershell_word, words)):
        case ["rm", "--", *files] | ["rm", *files]:
            return f"Remove-Item -LiteralPath {', '.join(files)}"
        case ["cp" | "mv" as verb, *files, target]:
            cmdlet = "Copy-Item" if verb == "cp" else "Move-Item"
            return f"{cmdlet} -LiteralPath {', '.join(files)} -Destination {target}"
        case ["mkdir", "-p", folder]:
            return f"$null = New-Item -ItemType Directory -Force -Path {folder}"
        case ["cd", folder]:
            return f"Set-Location -LiteralPath {folder}"
        case quoted:
            return " ".join(quoted)


def in_turn(commands: Iterable[Iterable[str]]) -> str:
    """Each runs if the one before it succeeded. Windows PowerShell 5 has no `&&`."""
    lines = list(map(shell_line, commands))
    if not FOR_POWERSHELL:
        return " && ".join(lines)
    return reduce(lambda rest, line: f"{line}; if ($?) {{ {rest} }}", reversed(lines))


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"[A-Za-z/][\w./:=-]*|--?[\w-]*", word, re.ASCII):
        return word
    pieces = []
    for is_printable, characters in groupby(word, str.isprintable):
        if is_printable:  # PowerShell takes the curly quotes for straight ones.
            pieces.append(
                "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", "".join(characters)) + "'"
            )
        else:
            pieces += (f"[char]::ConvertFromUtf32({ord(each)})" for each in characters)
    return "".join(pieces) or "''" if word.isprintable() else f"({' + '.join(pieces)})"


def _posix_word(word: str) -> str:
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
