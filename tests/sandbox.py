"""A scratch project in a real Git repository, driven as a user would drive it."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import NamedTuple

import pytest

from evh.cli.commands import run

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED_DATA = REPOSITORY.parent / "shared" / "data"
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="the public data in ../shared/data is absent"
)
PATH_WITH_TOOLS = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
EXACT = "def score(item, output):\n    return {'correct': output == item.expected}\n"


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.damaged = False
        """Set by a test that leaves the store broken on purpose."""
        root.mkdir(parents=True, exist_ok=True)

    def evh(self, *words, code=0):
        """Run a command in this process. `code=None` accepts any exit code."""
        out, err = io.StringIO(), io.StringIO()
        with chdir(self.root), redirect_stdout(out), redirect_stderr(err):
            done = Done(run([str(word) for word in words]), out.getvalue(), err.getvalue())
        assert code in (None, done.code), f"exit {done.code}\n{done.out}\n{done.err}"
        return done

    def json(self, *words, code=0):
        return self.evh(*words, "--json", code=code).json

    def error(self, *words):
        """The finding of a command that must be refused."""
        return self.json(*words, code=2)["error"]

    def spawn(self, *words, **options):
        """Start a command as a process of its own."""
        line = [sys.executable, "-m", "evh", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(line, cwd=self.root, **pipes | options)

    def git(self, *words):
        done = subprocess.run(["git", *map(str, words)], cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode().strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def write(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return target

    def write_rows(self, path, rows):
        return self.write(path, "".join(json.dumps(row) + "\n" for row in rows))

    def edit(self, path, old, new):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        (self.root / path).write_text(text.replace(old, new), encoding="utf-8")

    def files(self, pattern="**/*"):
        """Each matching file's bytes, by its path. Git's own folder is left out."""
        found = sorted(path for path in self.root.glob(pattern) if path.is_file())
        paths = (path.relative_to(self.root).as_posix() for path in found)
        return {p: (self.root / p).read_bytes() for p in paths if not p.startswith(".git/")}

    def goal(self, items=10, settings="", scorer=EXACT, name="g"):
        """A goal whose items i0, i1, ... all expect "yes". `settings` ends its file."""
        rows = ({"id": f"i{n}", "input": f"q{n}", "expected": "yes"} for n in range(items))
        self.write_rows(f"data/datasets/{name}.jsonl", rows)
        self.write(f"scorers/{name}.py", scorer)
        head = f'dataset = "{name}"\nscorer = "scorers/{name}.py"\n'
        self.write(
            f"data/goals/{name}.toml", head + dedent(settings or '[[axis]]\nmeasure = "correct"\n')
        )

    def answer(self, arm, outputs, *flags, goal="g"):
        """Import an arm that gave these outputs for i0, i1, ..."""
        rows = ({"id": f"i{n}", "output": output} for n, output in enumerate(outputs))
        return self.import_rows(rows, "--goal", goal, "--arm", arm, "--replace", *flags)

    def import_rows(self, rows, *flags):
        """Import a table that lies outside the repository."""
        with TemporaryDirectory() as folder:
            table = Path(folder) / "answers.jsonl"
            table.write_text("".join(json.dumps(row) + "\n" for row in rows))
            return self.json("import", table, *flags)

    def view(self, *flags, goal="g"):
        return self.json("goals", "--goal", goal, *flags)["goals"][0]


def arms_of(view):
    return {arm["arm"]: arm for arm in view["arms"]}


def values_of(view, measure=None):
    return {
        arm["arm"]: arm["measures"][measure or view["decides"]]["value"] for arm in view["arms"]
    }


def codes(findings):
    return [finding["code"] for finding in findings]


def right(count, of):
    """Outputs for `Sandbox.answer`: the first `count` are right."""
    return ["yes"] * count + ["no"] * (of - count)
