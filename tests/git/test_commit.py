import sys

import pytest
from sandbox import EXACT, Sandbox, right
from stories import HOSTILE, LENIENT, paste, two_arms


def changes(box):
    return sorted(box.git("show", "--name-status", "--format=", "HEAD").splitlines())


def test_it_takes_what_was_written_and_what_that_rests_on(box):
    box.goal(
        scorer="from helper import same\ndef score(item, output):\n    return same(item, output)\n"
    )
    box.write("scorers/helper.py", "def same(item, output):\n    return item.expected == output\n")
    box.write("staged.txt", "mine")
    box.write("loose.txt", "mine")
    box.git("add", "staged.txt")
    reply = box.answer("a", right(6, 10), "--commit")
    assert reply["commit"] == box.git("rev-parse", "HEAD")
    assert box.git("status", "--porcelain").splitlines() == ["A  staged.txt", "?? loose.txt"]
    assert box.json("validate", "--at", "HEAD", "--strict")["records"] == 1


def test_a_rescore_adds_two_files_a_run_and_one_for_the_round(box):
    two_arms(box).evh("round-open", "--adopt", "--commit")
    box.write("scorers/g.py", LENIENT)
    scorer = box.json("rescore", "--round", "r1", "--why", "Case is no error", "--commit")["scorer"]
    in_store = [line for line in changes(box) if "\tdata/" in line]
    assert [line[0] for line in in_store] == ["A"] * 5
    assert set(changes(box)) - set(in_store) == {"M\tscorers/g.py"}
    assert box.git("log", "-1", "--format=%B") == (
        f"g r1: re-score 2 arms with {scorer[:12]}\n\n"
        "- Case is no error\n"
        "- a: mean correct 0.600 -> 0.800, 2 items changed\n"
        "- b: mean correct 0.400 -> 0.600, 2 items changed\n\n"
        f"Evh-Goal: g\nEvh-Round: r1\nEvh-Scorer: {scorer}"
    )
    box.evh("round-close", "--conclusion", "a it is", "--commit")
    story = box.git("log", "--format=%s", "--", "data/rounds").splitlines()
    assert [line.split(" with ")[0] for line in story] == [
        "g r1: close, recommending a",
        "g r1: re-score 2 arms",
        "g r1: open",
    ]


def test_a_promoted_run_brings_its_dataset_and_scorer_but_not_a_later_edit(box):
    two_arms(box).evh("promote", "--arm", "a", "--commit")
    box.evh("validate", "--strict", "--at", "HEAD")
    box.write("scorers/g.py", LENIENT)
    box.evh("round-open", "--commit")
    box.write("scorers/g.py", EXACT)
    box.evh("round-close", "--conclusion", "Nothing ran", "--commit")
    assert box.git("diff", "--name-only") == "scorers/g.py"


def test_uncommitted_runs_come_along_with_their_rescore(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore", "--arm", "a", "--commit")
    assert box.json("validate", "--at", "HEAD")["records"] == 2


@pytest.mark.sweep
@pytest.mark.parametrize(
    "words",
    [
        ("promote", "--arm", "a"),
        ("retire", "--arm", "b", "--why", "Too weak"),
        ("round-open", "--adopt"),
        ("answer",),
    ],
)
def test_each_writing_command_leaves_a_clean_tree(box, words):
    start = two_arms(box).commit()
    if words == ("answer",):
        box.answer("c", right(1, 10), "--commit")
    else:
        box.evh(*words, "--commit")
    assert box.git("rev-parse", "HEAD~") == start
    assert box.git("status", "--porcelain") == ""


def test_with_nothing_written_nothing_is_committed(box):
    start = two_arms(box).commit()
    assert box.json("rescore", "--commit")["commit"] is None
    assert box.git("rev-parse", "HEAD") == start


def test_hooks_apply_and_a_refusal_loses_nothing(box):
    start = two_arms(box).commit()
    box.write("hooks/pre-commit", "#!/bin/sh\necho 'not today' >&2\nexit 1\n").chmod(0o755)
    box.git("config", "core.hooksPath", "hooks")
    error = box.error("promote", "--arm", "a", "--commit")
    assert (error["code"], "not today" in error["message"]) == ("commit-failed", True)
    assert box.git("rev-parse", "HEAD") == start
    assert box.view()["baseline"] == "a"

    box.git("config", "--unset", "core.hooksPath")
    box.git("add", "hooks")
    paste(box, error["fix"].partition("then: ")[2])
    assert box.git("log", "-1", "--format=%s") == "g: promote a to baseline"
    assert box.git("status", "--porcelain") == "A  hooks/pre-commit"


@pytest.mark.slow
def test_the_pre_commit_hook_of_the_docs_lets_evh_commit(box):
    two_arms(box).commit()
    hook = f'#!/bin/sh\nexec "{sys.executable}" -m evh validate --base HEAD\n'
    box.write(".git/hooks/pre-commit", hook).chmod(0o755)
    assert box.json("promote", "--arm", "a", "--commit")["commit"]


def test_outside_a_repository_it_is_refused_before_anything_is_written(tmp_path):
    plain = Sandbox(tmp_path / "plain")
    plain.evh("init")
    assert plain.error("run", "--commit")["code"] == "no-repository"
    assert plain.files("data/runs/**/*") == {}


def test_an_ignored_store_is_not_committed_in_silence(box):
    two_arms(box).write(".gitignore", "data/\n")
    assert box.error("promote", "--arm", "a", "--commit")["code"] == "ignored-store"


def test_users_text_stays_text_in_the_message(box):
    two_arms(box).answer(HOSTILE, right(9, 10))
    box.evh("promote", "--arm", HOSTILE, "--why", f"# heading\n\n{HOSTILE}", "--commit")
    message = box.git("log", "-1", "--format=%B")
    assert all(line.isprintable() for line in message.split("\n"))
    assert "- # heading\\n\\na|b" in message
    assert box.git("log", "-1", "--format=%(trailers)") == "Evh-Goal: g"
