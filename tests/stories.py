"""Steps that the tests of Git, validation and faults share."""

import subprocess
import sys

from sandbox import EXACT

LENIENT = "def score(item, output):\n    return {'correct': output.lower() == item.expected}\n"
SCORERS = [EXACT, LENIENT, "def score(item, output):\n    return {'correct': output != 'no'}\n"]
HOSTILE = "a|b **x** <img src=x> @octocat #12 [red]y[/] \x1b[31m\nEvh-Goal: z `q` \u202e"


def two_arms(box):
    """`a` has 6 of 10 right and `b` 4; a lenient scorer gives each two more."""
    box.goal()
    box.answer("a", ["yes"] * 6 + ["YES"] * 2 + ["no"] * 2)
    box.answer("b", ["yes"] * 4 + ["YES"] * 2 + ["no"] * 4)
    return box


def one(box, pattern):
    (path,) = box.root.glob(pattern)
    return path


def paste(box, fix):
    """Run a mend as a user would: in a shell, exactly as it was printed."""
    script = f'evh() {{ "{sys.executable}" -m evh "$@"; }}\n{fix}'
    done = subprocess.run(["bash", "-c", script], cwd=box.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
