"""An action locks, redacts, writes and commits by itself, whichever front end calls it."""

import re
import subprocess
import sys
import threading

import pytest
from arms import calls, python_arm
from model_server import says
from sandbox import REPOSITORY, codes, right

KEY = "correct-horse-battery-staple"
KEYED = """
[[axis]]
measure = "correct"
[arms.remote]
url = "http://127.0.0.1:1"
api_key_env = "SERVICE_KEY"
"""


def test_no_front_end_locks_redacts_or_commits():
    forbidden = re.compile(r"\.locked\(|\.lock_|\.redact|\.commit\(|Transaction|store\.add")
    files = [*REPOSITORY.glob("evh/cli/*.py"), REPOSITORY / "evh/api.py"]
    assert [file.name for file in files if forbidden.search(file.read_text())] == []


@pytest.mark.slow
def test_two_judges_at_once_pay_once(box, server):
    box.goal(3, f'[judge]\nmodel = "m"\nbase_url = "{server.url}"\n')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:relevance")
    box.answer("a", ["one", "two", "three"])
    asked, second_is_due = threading.Event(), threading.Event()

    def answer(request):
        asked.set()
        if len(server.tries(request.prompt)) > 1:
            second_is_due.set()
        second_is_due.wait(2)  # With no lock, the second command's calls end this wait.
        return says("1")

    server.answer = answer
    first = box.spawn("judge")
    assert asked.wait(60)
    assert box.json("judge")["calls"] == 0
    first.communicate()
    assert (first.returncode, len(server.requests)) == (0, 3)


def diverge(box):
    box.commit()
    for branch, arm in (("one", "a"), ("two", "b")):
        box.git("checkout", "-qb", branch, "main")
        (kept,) = box.json("promote", "--arm", arm, "--commit")["written"]
    box.git("merge", "-q", "--no-edit", "one")
    return kept


@pytest.mark.sweep
@pytest.mark.parametrize(
    "line",
    [
        "retire --run RUN --purge --why",
        "resolve --keep KEPT --why",
        "retire --arm a --why",
        "promote --arm a --why",
        "rescore --why",
        "round-open --adopt --change",
        "round-open --adopt --scoring",
        "round-close --conclusion",
    ],
)
def test_a_reason_never_holds_a_goals_key(box, monkeypatch, line):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    box.goal(2, KEYED)
    (run,) = box.answer("a", right(1, 2))["written"]
    box.answer("b", right(2, 2))
    if "KEPT" in line:
        line = line.replace("KEPT", diverge(box))
    if "round-close" in line:
        box.evh("round-open", "--adopt")
    box.edit("scorers/g.py", "==", "!=")
    reply = box.evh(*line.replace("RUN", run).split(), f"It leaked {KEY}", "--commit")
    stored = b"".join(box.files("data/**/*.json").values()).decode()
    assert "It leaked [REDACTED]" in stored
    assert KEY not in stored + reply.out + box.git("log")


def test_an_imports_json_has_the_notes_that_the_terminal_shows(box):
    box.goal(2, scorer="def score(item, output):\n    return {'correct': None}")
    table = box.write_rows("t.jsonl", [{"id": "i0", "output": "yes"}])
    shown = box.evh("import", table, "--goal", "g", "--arm", "a").err
    notes = box.json("import", table, "--goal", "g", "--arm", "b")["notes"]
    assert "gaps" in codes(notes)
    assert codes(notes) == re.findall(r"^note \[(.*?)\]", shown, re.MULTILINE)


def test_the_graders_are_reached_from_the_package():
    line = (
        "import evh; print(evh.graders.exact(evh.Item('i', 'q', 'a'), 'a'), evh.Project.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", line], text=True) == "True Project\n"


def test_a_misspelt_cluster_is_refused_before_any_call(box):
    python_arm(box)
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "g"\ncluster = "pasage"')
    assert box.error("run")["code"] == "unknown-field"
    assert calls(box) == []
