"""Results go to standard output; notes, errors and progress to standard error."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import one_line
from evh.render.doc import Doc
from evh.render.terminal import terminal

T = TypeVar("T")


def answer(
    reply: T, draw: Callable[[T], Doc], as_json: bool, notes: Iterable[Finding] = ()
) -> None:
    if as_json:
        write_json(reply)
    else:
        show(draw(reply))
    for note in dict.fromkeys(notes):
        say("note", note)


def show(doc: Doc) -> None:
    attached = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if attached or "COLUMNS" in os.environ else None
    write(terminal(doc, width, colour=attached and not os.environ.get("NO_COLOR")))


def write_json(reply: Any) -> None:
    text = msgspec.json.format(msgspec.json.encode(reply), indent=2).decode()
    if not text.isascii():  # Escapes read alike in every encoding, and cannot steer a terminal.
        import json

        text = json.dumps(json.loads(text), indent=2)
    write(text + "\n")


def write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # `head` has seen enough. The exit code still gives the answer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(kind: str, finding: Finding) -> None:
    print(f"{kind} [{finding.code}]: {one_line(finding.message)}", file=sys.stderr)
    print(f"  fix: {one_line(finding.fix)}", file=sys.stderr)


def fail(error: EvhError, *, as_json: bool) -> None:
    for line in error.detail.splitlines():
        print(one_line(line), file=sys.stderr)
    say("error", error.finding)
    if as_json:
        write_json({"error": error.finding})


def exit_code(notes: Iterable[Finding], errors: Iterable[Finding]) -> int:
    """For a view that showed what it could: 2 if a goal could not be read, 1 for damage."""
    code = 1 if findings.having(findings.INCOMPLETE, notes) else 0
    for error in errors:
        say("error", error)
        code = 2
    return code
