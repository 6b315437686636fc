"""Reads the examples on a page of the manual, and carries them out from top to bottom.

A page starts in a new Git repository whose branch is `trunk`, or in an empty folder if it shows
`git init` itself. Each fenced block is one of these:

- A file, if the text above it ends "Save ... as `PATH`:" or "Add ... to `PATH`:".
- `console`. A line after `$ ` runs in bash, and must exit 0 unless the next is `$ echo $?`. Each
  other line must be a whole line of its output, in order. Ids and times may differ.
- `python`, which runs in the page's one interpreter. A `text` or `markdown` block right below it,
  or below a `console` block, holds more lines of that output.
- `toml`, which must be part of a valid goal, suite or settings file.
- `sh`, for what a test cannot run. Its syntax is checked, and so are the flags of `evh`.
- `json` or `yaml`, which must parse; or `text`, a diagram.

An HTML comment holds what only the test needs: `<!-- $ COMMAND -->` runs, and
`<!-- python: CODE -->` too. The Markdown between `<!-- output -->` and `<!-- end -->` is output.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from typing import NamedTuple

import msgspec
import typer
import yaml
from sandbox import PATH_WITH_TOOLS

from evh.cli.commands import build
from evh.project.goals import GoalFile
from evh.project.settings import Settings
from evh.project.suites import SuiteFile

BLOCK = re.compile(
    r"^(?P<fence>```+)(?P<info>[^\n]*)\n(?P<body>.*?)^(?P=fence)$"
    r"|<!--\s(?P<steps>\$ .*?)\s-->"
    r"|<!-- python:\s(?P<code>.*?)\s-->"
    r"|<!-- output -->(?P<output>.*?)<!-- end -->",
    re.MULTILINE | re.DOTALL,
)
CAPTION = re.compile(r"\b(?:([Ss]ave)\b[^:]*\bas|[Aa]dd\b[^:]*\bto)\s`([^`\s]+)`:$")
COMMAND = re.compile(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n", re.MULTILINE)
VARYING = re.compile(
    r"\d{4}-?\d\d-?\d\d([ T][\d:.]{4,}Z?)?|(?<![\d.])\b[0-9a-f]{7,}\b|\b[\d.]+ ?m?s\b"
)
INTERPRETER = """
import json, sys, traceback
names = {"__name__": "__main__"}
for line in sys.stdin:
    try:
        exec(json.loads(line), names)
    except BaseException:
        traceback.print_exc()
        print("\\n\\0failed", flush=True)
    else:
        print("\\n\\0done", flush=True)
"""


class Example(NamedTuple):
    kind: str
    body: str
    path: str | None = None


def examples(page):
    found, end = [], 0
    for block in BLOCK.finditer(page):
        above, end = page[end : block.start()].strip(), block.end()
        caption = CAPTION.search(above.rpartition("\n\n")[2])
        follows_a_run = found and found[-1].kind in ("console", "python") and not above
        if block["steps"]:
            found.append(Example("console", block["steps"] + "\n"))
        elif block["code"]:
            found.append(Example("python", block["code"]))
        elif block["output"]:
            found.append(Example("output", re.sub(r"(?m)^> ?", "", block["output"])))
        elif caption and block["info"].isalpha():
            found.append(Example("file" if caption[1] else "addition", block["body"], caption[2]))
        elif block["info"] in ("text", "markdown") and follows_a_run:
            found.append(Example("output", block["body"]))
        else:
            found.append(Example(block["info"], block["body"]))
    return found


def comparable(text):
    lines = (" ".join(VARYING.sub("*", line).split()) for line in text.splitlines())
    return [line for line in lines if line]


def check_output(shown, printed, source):
    rest = iter(comparable(printed))
    for line in comparable(shown):
        assert line in rest, f"{source}\nprinted no line {line!r} in its place:\n{printed}"


def check_toml(body):
    keys, faults = tomllib.loads(body), []
    for kind, needed in [
        (GoalFile, {"dataset": "d"}),
        (Settings, {}),
        (SuiteFile, {}),
    ]:
        try:
            return msgspec.convert(needed | keys, kind)
        except msgspec.ValidationError as fault:
            faults.append(f"{kind.__name__}: {fault}")
    raise AssertionError(f"{body}\n{faults}")


def check_script(body):
    assert subprocess.run(["bash", "-n"], input=body, text=True).returncode == 0, body
    for line in re.findall(r"^evh (.*)", body.replace("\\\n", " "), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        command = typer.main.get_command(build(name)).commands[name]
        flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, line


CHECKS = {
    "toml": check_toml,
    "sh": check_script,
    "json": json.loads,
    "yaml": yaml.safe_load,
    "text": str,
}
KINDS = {*CHECKS, "console", "python", "output", "file", "addition"}


class Reader:
    """Does what a page says, in `folder`."""

    def __init__(self, folder):
        self.folder, self.interpreter, self.printed = folder, None, ""
        self.options = {
            "cwd": folder,
            "env": os.environ | {"PATH": PATH_WITH_TOOLS, "PYTHONUNBUFFERED": "1"},
            "text": True,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }

    def follow(self, page):
        if "$ git init" not in page:
            self.play("$ git init -b trunk\n")
        try:
            for example in examples(page):
                self.carry_out(*example)
        finally:
            if self.interpreter:
                self.interpreter.communicate()

    def carry_out(self, kind, body, path):
        if path:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / path).open("w" if kind == "file" else "a") as file:
                file.write(body)
        elif kind == "console":
            self.play(body)
        elif kind == "python":
            self.execute(body)
        elif kind == "output":
            check_output(body, self.printed, "The step above")
        else:
            CHECKS[kind](body)

    def play(self, session):
        before, *parts = COMMAND.split(session)
        assert not before, f"no command printed {before!r}"
        steps = list(zip(parts[::2], parts[1::2], strict=True))
        for (command, shown), (after, status) in zip(steps, [*steps[1:], ("", "")], strict=True):
            if command == "echo $?":
                continue
            done = subprocess.run(["bash", "-c", command], **self.options)
            expected = int(status) if after == "echo $?" else 0
            assert done.returncode == expected, (
                f"$ {command}\nexit {done.returncode}\n{done.stdout}"
            )
            self.printed = done.stdout
            check_output(shown, self.printed, f"$ {command}")

    def execute(self, code):
        self.interpreter = self.interpreter or subprocess.Popen(
            [sys.executable, "-c", INTERPRETER], stdin=subprocess.PIPE, **self.options
        )
        print(json.dumps(code), file=self.interpreter.stdin, flush=True)
        self.printed = ""
        while (line := self.interpreter.stdout.readline()) and not line.startswith("\0"):
            self.printed += line
        assert line == "\0done\n", f"{code}\n{self.printed}"
