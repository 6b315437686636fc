"""No paid output is lost, and no secret is kept."""

import errno
import random
import signal
import threading
from collections import Counter

import pytest
from arms import AXIS, calls, chat_arm, python_arm, rows
from model_server import Reply, fails, says
from sandbox import Sandbox, codes
from stories import one, paste

from evh.project.project import Project
from evh.store.journal import JournalFile, waiting_attempts

KEY = "sk-proj-" + "Zq3x" * 10
OWN = "own-secret-value-42"


def journals(box):
    return sorted(file for file in (box.root / ".git/evh").rglob("*") if file.is_file())


def interrupt_after(box, server, count, sign, *flags):
    reached = threading.Event()
    goal = len(server.requests) + count

    def answer(request):
        if len(server.requests) >= goal:
            reached.set()
        return Reply("yes")

    server.answer = answer
    with box.spawn("run", *flags) as process:
        assert reached.wait(60)
        process.send_signal(sign)
        process.communicate()
    return process.returncode


@pytest.mark.slow
def test_killed_at_random_a_run_finishes_with_every_item_once(box, server):
    box.goal(1000, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    moments, in_flight = random.Random(5).sample(range(1, 180), 5), 8
    for count in moments:
        interrupt_after(box, server, count, signal.SIGKILL, "--concurrency", in_flight)
    box.evh("run", "--concurrency", in_flight)
    assert list(rows(box)) == [f"i{n}" for n in range(1000)]
    assert box.view()["arms"][0]["measures"]["correct"]["hits"] == 1000
    assert len(server.requests) - 1000 <= len(moments) * in_flight
    assert journals(box) == []


@pytest.mark.slow
def test_ctrl_c_exits_130_and_the_same_command_goes_on(box, server):
    box.goal(200, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    assert interrupt_after(box, server, 5, signal.SIGINT, "--rate", 20) == 130
    box.evh("run")
    assert len(server.requests) <= 201


def test_a_full_disk_costs_only_the_line_that_did_not_fit(box, monkeypatch):
    python_arm(box)
    append = JournalFile.append

    def filling(journal, row):
        if len(journal.rows()) == 2:
            with journal._file.open("ab") as file:
                file.write(b'\n{"row": {"id": "i2", "inp')
            raise OSError(errno.ENOSPC, "No space left on device")
        append(journal, row)

    with monkeypatch.context() as patch:
        patch.setattr(JournalFile, "append", filling)
        assert "No space left" in box.error("run")["message"]
    box.evh("run")
    assert Counter(calls(box)) == {"i0": 1, "i1": 1, "i2": 2, "i3": 1}


@pytest.mark.sweep
@pytest.mark.parametrize("ending", [says("yes"), fails(401, f"bad key {KEY} {OWN}")])
def test_a_planted_key_is_nowhere_in_the_store_nor_in_any_message(box, server, monkeypatch, ending):
    monkeypatch.setenv("MY_KEY", OWN)
    chat_arm(box, server, 4, f'api_key_env = "MY_KEY"\nconfig = {{user = "{KEY}"}}')
    box.edit("data/datasets/g.jsonl", "q0", f"use {KEY}")
    replies = [says(f"it is {KEY} or {OWN}"), fails(400, f"{KEY} {OWN}"), says("yes"), ending]
    server.answer = lambda request: replies[len(server.requests) - 1]
    said = [box.evh("run", "--concurrency", 1, "--commit", code=None)]
    assert server.requests[0].prompt == f"use {KEY}"
    if ending.status == 200:
        assert "redacted" in codes(box.view()["notes"])
        said += [box.evh("show", "--item", item) for item in ("i0", "i1")]
        said.append([box.git("log")])
    written = {
        path: data
        for path, data in box.files("data/**/*").items()
        if path.split("/")[1] not in ("goals", "datasets")
    }
    written |= {file: file.read_bytes() for file in journals(box)}
    everything = str(said) + str(written)
    assert "[REDACTED]" in str(written)
    assert KEY not in everything
    assert OWN not in everything


def test_purge_removes_a_run_with_its_rescores_and_leaves_a_valid_store(box):
    python_arm(box, "def run(item, config):\n    return 'hunter2-got-through'")
    run = box.json("run", "--commit")["plan"][0]["run"]
    box.write("scorers/g.py", "def score(item, output):\n    return {'correct': 0.5}")
    box.evh("rescore", "--commit")
    base = box.git("rev-parse", "HEAD")
    reply = box.json("retire", "--run", run[:12], "--purge", "--commit")
    assert "rotate the key" in reply["notes"][0]["fix"]
    assert b"hunter2" not in b"".join(box.files("data/**/*").values())
    assert list(box.files("data/runs*/**/*")) == []
    assert box.json("validate", "--base", base)["errors"] == []
    assert box.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_top_up_takes_nothing_from_an_abandoned_pass(box, server):
    arm = f'{AXIS}[arms.a]\nurl = "{server.url}"'
    box.goal(40, arm)
    server.answer = lambda request: Reply("first")
    box.evh("run")
    interrupt_after(box, server, 5, signal.SIGKILL, "--again", "--rate", 10)
    box.goal(41, arm)
    server.answer = lambda request: Reply("new")
    box.evh("run")
    assert Counter(row["output"] for row in rows(box).values()) == {"first": 40, "new": 1}


def test_what_is_reused_is_redacted_by_todays_rules(box):
    def goal(items):
        python_arm(
            box, f"def run(item, config):\n    return '{OWN}'", items, '[judge]\nfunction = "j.py"'
        )
        box.write("scorers/g.py", "def score(item, output, judge):\n    return len(judge(item.id))")

    box.write("j.py", f"def judge(prompt):\n    return '{OWN}'")
    goal(2)
    box.evh("run")
    before = box.files("data/runs/**/*")
    box.write("evh.toml", f'[redact]\npatterns = ["{OWN}"]')
    goal(3)
    assert box.json("run")["plan"][0]["calls"] == 1
    new = [data for path, data in box.files("data/runs/**/*").items() if path not in before]
    assert b"".join(new).count(b"[REDACTED]") == 6
    assert OWN.encode() not in b"".join(new)


@pytest.mark.parametrize("place", ["grid", "id"])
def test_a_secret_in_a_name_is_refused(box, place):
    python_arm(box, more=f'grid = {{ key = ["{KEY}"] }}' if place == "grid" else "")
    if place == "id":
        box.edit("data/datasets/g.jsonl", "i0", KEY)
    error = box.error("run")
    assert (error["code"], KEY in str(error), calls(box)) == ("secret-name", False, [])


@pytest.mark.sweep
@pytest.mark.parametrize("command", ["rescore", "score-preview"])
def test_a_scorers_error_is_redacted(box, command):
    box.goal(1)
    box.answer("a", ["yes"])
    box.write("scorers/g.py", f"def score(item, output):\n    raise ValueError('{KEY}')")
    done = box.evh(command, "--json", code=2)
    assert "ValueError: [REDACTED]" in done.out
    assert KEY not in done.out + done.err


def test_a_run_that_the_scorer_fails_throughout_is_stored_and_exits_2(box):
    python_arm(box)
    box.write("scorers/g.py", "def score(item, output):\n    return item.expcted")
    reply = box.json("run", code=2)
    assert (len(reply["written"]), reply["error"]["code"]) == (1, "scorer-failed")


def test_purge_names_where_else_the_secret_may_be(box):
    python_arm(box)
    first, repeat = (step["run"][:12] for step in box.json("run", "--repeats", 2)["plan"])
    smoke = box.json("run", "--smoke", 1)["plan"][0]["run"][:12]
    _, copies, dataset = box.json("retire", "--run", first, "--purge")["notes"]
    assert copies["message"].startswith(f"{repeat}, {smoke} may hold the secret")
    assert dataset["fix"] == "edit data/datasets/g.jsonl"


def stop_after(box, server, count, *flags):
    """A run that the server ends by refusing the key."""
    last = len(server.requests) + count
    server.answer = lambda request: Reply("yes") if len(server.requests) <= last else fails(401)
    box.evh("run", "--concurrency", 1, *flags, code=2)
    server.answer = lambda request: Reply("yes")


def http_goal(box, server, items=4):
    box.goal(items, f'{AXIS}[arms.a]\nurl = "{server.url}"\nversion = 1')


def planned_calls(box, *flags):
    return box.json("run", "--dry-run", *flags)["plan"][0]["calls"]


def test_git_clean_spares_the_journal_and_resuming_is_said(box, server):
    http_goal(box, server)
    box.evh("run", "--commit")
    stop_after(box, server, 3, "--again")
    box.git("clean", "-xfdq")
    reply = box.json("run", "--again")
    (note,) = [each for each in reply["notes"] if each["code"] == "resumed"]
    assert "an interrupted pass that began on 20" in note["message"]
    assert ("3 outputs" in note["message"], reply["plan"][0]["calls"]) == (True, 1)
    assert journals(box) == []


def test_each_project_and_work_tree_has_its_own_journal(box, server, tmp_path):
    inner = Sandbox(box.root / "inner")
    inner.write("evh.toml", "")
    for project in (box, inner):
        http_goal(project, server)
    box.commit()
    box.git("worktree", "add", "-q", tmp_path / "linked")
    projects = [box, inner, Sandbox(tmp_path / "linked")]
    for count, project in enumerate(projects, 1):
        stop_after(project, server, count)
    for project in projects:
        project.git("clean", "-xfdq")
    assert list(map(planned_calls, projects)) == [3, 2, 1]


def test_a_journal_in_the_store_is_read_after_git_init(server, tmp_path):
    plain = Sandbox(tmp_path)
    plain.write("evh.toml", "")
    http_goal(plain, server)
    stop_after(plain, server, 1)
    assert len(plain.files("data/.journal/*.jsonl")) == 1
    plain.git("init", "-q")
    stop_after(plain, server, 2)
    assert plain.json("run")["plan"][0]["calls"] == 1
    assert (journals(plain), plain.files("data/.journal/g-*")) == ([], {})


def test_an_interrupted_pass_outlasts_a_run_of_other_settings(box, server):
    http_goal(box, server)
    stop_after(box, server, 3)
    box.edit("data/goals/g.toml", "version = 1", "version = 2")
    box.evh("run")
    box.edit("data/goals/g.toml", "version = 2", "version = 1")
    assert box.json("run")["plan"][0]["calls"] == 1
    assert journals(box) == []


@pytest.mark.slow
def test_an_attempt_waits_until_a_later_run_is_stored(box, server):
    def waiting():
        return {
            arm: it.afresh
            for arm, it in waiting_attempts(Project.open(box.root).store, "g").items()
        }

    http_goal(box, server)
    box.evh("run")
    stop_after(box, server, 0, "--smoke", 1)
    assert waiting() == {}
    stop_after(box, server, 0, "--again")
    box.evh("run", "--tune")
    assert waiting() == {"a": True}
    paste(box, "cp data/datasets/g.jsonl data/datasets/copy.jsonl")
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "copy"')
    stop_after(box, server, 0, "--again")
    assert box.json("run")["plan"][0]["calls"] == 0
    assert waiting_attempts(Project.open(box.root).store, "g")["a"].dataset == "copy"
    box.evh("run", "--again")
    http_goal(box, server, 5)
    box.evh("run")
    assert waiting() == {}


def purge(box, run, *flags):
    return box.json("retire", "--run", run[:12], "--purge", *flags)


def test_a_purge_neither_removes_nor_excuses_the_inputs_of_a_later_run(box):
    python_arm(box)
    run = box.json("run")["plan"][0]["run"]
    purge(box, run)
    box.evh("run", "--commit")
    box.evh("validate", "--strict")
    purge(box, run)
    one(box, "data/runs/g/blobs/inputs-*").unlink()
    assert codes(box.json("validate", code=1)["errors"]) == ["missing-blob"]
    box.evh("validate", "--fix", "--strict")


@pytest.mark.slow
def test_a_purge_and_a_branch_that_used_the_run_can_be_merged(box):
    python_arm(box)
    run = box.json("run", "--commit")["plan"][0]["run"]
    box.git("checkout", "-q", "-b", "side")
    box.write("scorers/g.py", "def score(item, output):\n    return {'correct': 0.5}")
    box.evh("rescore", "--commit")
    box.evh("run", "--again", "--commit")
    box.git("checkout", "-q", "main")
    purge(box, run, "--commit")
    box.git("merge", "-q", "--no-edit", "side")
    assert codes(box.json("validate", code=1)["errors"]) == ["missing-blob"]
    (note,) = box.json("validate", "--fix")["notes"]
    assert note["code"] == "unpurged"
    paste(box, note["fix"])
    assert box.files("data/runs-rescored/**/*") == {}
    box.evh("validate", "--strict")
    box.evh("replay", "--arm", "a")


def test_purge_names_the_journals_that_may_hold_the_secret(box, server):
    http_goal(box, server)
    run = box.json("run")["plan"][0]["run"]
    stop_after(box, server, 1, "--again")
    (note,) = [each for each in purge(box, run)["notes"] if each["code"] == "holds-copies"]
    paste(box, note["fix"])
    assert journals(box) == []


@pytest.mark.slow
def test_an_interrupted_again_keeps_the_arms_that_it_finished(box, server):
    arms = "".join(f'[arms.{arm}]\nmodel = "{arm}"\nbase_url = "{server.url}"\n' for arm in "abc")
    box.goal(2, AXIS + arms)
    box.evh("run")

    def again(*flags, refused=None):
        asked = []

        def answer(request):
            asked.append(model := request.body["model"])
            return fails(401) if model == refused else says("yes")

        server.answer = answer
        done = box.json("run", "--again", *flags, code=2 if refused else 0)
        return "".join(model for model in asked if model != refused), codes(done.get("notes", []))

    assert again(refused="b")[0] == "aa"
    assert again(refused="c")[0] == "bb"
    assert again("--arm", "a")[0] == "aa"
    asked, notes = again()
    assert asked == "aacc"
    assert notes.count("resumed") == 1
    assert again()[0] == "aabbcc"
