"""Every printed fix is run: a case causes the finding, its command is pasted, and it is gone."""

import random
import re
import shutil
from collections.abc import Callable
from typing import NamedTuple

import pytest
from arms import AXIS, python_arm
from fixes_in_source import commands_by_finding
from labelling import label_sample
from model_server import Reply, fails
from private_project import item, private_project, write_items
from races import GOOD, POOR, race_goal
from repositories import (
    DATASET,
    allow_local_submodules,
    clone,
    falls,
    store_in_submodule,
    track_in_lfs,
)
from sandbox import EXACT, Sandbox, right
from stories import LENIENT, one, passes, paste, ready, running, two_arms

from evh.actions.review.session import ReviewOptions, ReviewSession
from evh.project.project import Project
from evh.records.ids import digest

CASES = []
NO_CASE = {
    ("lfs-pointer", "git lfs"): "it is for a file to import, whose repository evh does not know",
    ("old-workflow", "rm"): "tests/git/test_ci.py follows it",
    ("scorer-undeclared-files", "evh rescore"): "it is advice for each later edit, and stays",
    ("scorer-failed", "evh judge"): "where the source gives that fix, it gives another code",
    ("usage", "evh retire"): "it shows the forms of the command",
    ("usage", "evh forget"): "it shows the forms of the command",
    ("no-commit", "git commit"): "it is the second step of the fix that begins with `git add`",
    ("text-in-history", "git -C"): "tests/forgetting/test_branches.py follows it",
    ("text-left", "evh retire"): "tests/forgetting/test_leftovers.py follows it",
    ("sent-as-text", "evh run"): "it takes the first release; tests/release has the case",
}
PLACEHOLDERS = {"ARM": "a", "TEXT": "Done"}
JUDGED = "def score(item, output, judge):\n    return {'correct': judge(item.id) == item.id}"


class Trouble(NamedTuple):
    words: str
    """The command that gives the finding."""
    box: Sandbox | None = None
    """Where, if not in the usual project."""
    first: Callable = lambda: None
    """What the fix asks the user to do before its command."""
    then: str | None = None
    """The command that must not give it afterwards, if not the same."""
    file: object = None
    """What FILE stands for."""
    person: Callable = paste
    """How the command is run, where it takes more than pasting it."""


def case(code, verb):
    """A function that causes a finding whose fix is such a command. It returns a Trouble."""

    def register(cause):
        CASES.append(pytest.param(code, verb, cause, id=f"{code}-{cause.__name__}"))
        return cause

    return register


def printed_fixes(done, code):
    """What a command printed for the findings of one code. The gate has a layout of its own."""
    pattern = rf"(?:\[{code}\]|^{code}):(?:.|\n(?!\n))*?(?:\n +fix:|Fix:\n) +(.*)"
    return re.findall(pattern, done.out + done.err, re.MULTILINE)


def commands_in(fixes, verb):
    start = "(?:mkdir .*)?mv" if verb == "mv" else re.escape(verb)
    found = (re.search(f"(?:^|: )({start} ?.*?)(?:, or |; |$)", fix) for fix in fixes)
    return [each[1] for each in found if each]


def subfolder_of(box):
    return Sandbox(box.root / "notes" / "a b")


def committed(box):
    two_arms(box).commit()
    return box


def damage(box, pattern, old, new):
    path = one(committed(box), pattern)
    path.write_bytes(path.read_bytes().replace(old, new))
    return Trouble("validate")


def on_two_branches(box, step):
    box.git("branch", "side", box.commit())
    for number, branch in enumerate(("side", "main")):
        box.git("checkout", "-q", branch)
        step(number)
        box.commit()
    box.git("merge", "-q", "--no-edit", "side")


def closed_round(box):
    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "Done")


def run_and_committed(box, **more_arms):
    running(box, {"a": right(3, 4), **more_arms}).evh("run")
    return box.commit()


def judged(box, more="", reply="prompt"):
    python_arm(box, more='[judge]\nfunction = "j.py"')
    box.edit("data/goals/g.toml", "dataset", f"{more}\ndataset")
    box.write("scorers/g.py", JUDGED)
    set_judge(box, reply)
    box.write(".gitignore", "calls.log")


def set_judge(box, reply):
    box.write("j.py", f"import os\ndef judge(prompt):\n    return {reply}")


def clone_of(box, *flags, remote="origin"):
    """A clone for CI of the branch `work`. `main` has moved on, and has the tag v1.0."""
    committed(box).git("branch", "work")
    for branch in ("main", "work"):
        box.git("checkout", "-q", branch)
        for number in range(2):
            box.answer(f"{branch}{number}", right(number, 10), "--commit")
    box.git("tag", "-a", "-m", "First", "v1.0", "main")
    box.git("config", "uploadpack.allowFilter", "true")
    target = box.root.parent / "clone"
    box.git("clone", "-q", "-b", "work", "-o", remote, *flags, box.root.as_uri(), target)
    return Sandbox(target)


# The store's files


@case("orphan-blobs", "rm")
def left_by_a_crash(box):
    two_arms(box).write("data/runs/g/blobs/0123456789ab.outputs.jsonl", "{}")
    return Trouble("validate")


@case("changed-record", "evh validate --fix")
def edited_record(box):
    return damage(box, "data/runs/g/a-*.json", b"0.6", b"0.9")


@case("bad-record", "evh validate --fix")
def broken_record(box):
    return damage(box, "data/runs/g/a-*.json", b"{", b"")


@case("reformatted", "evh validate --fix")
def respaced_record(box):
    return damage(box, "data/runs/g/a-*.json", b"  ", b"\t")


@case("changed-blob", "evh validate --fix")
def edited_blob(box):
    return damage(box, "data/runs/g/blobs/inputs-*", b"q1", b"q2")


@case("missing-blob", "evh validate --fix")
def deleted_blob(box):
    one(committed(box), "data/runs/g/blobs/inputs-*").unlink()
    return Trouble("validate")


@case("missing-record", "evh validate --fix")
@case("deleted", "evh validate --fix")
def deleted_record(box):
    one(committed(box), "data/runs/g/a-*.json").unlink()
    return Trouble("validate --base HEAD")


@case("misplaced", "mv")
def moved_record(box):
    record = one(two_arms(box), "data/runs/g/a-*.json")
    (box.root / "data/runs/other").mkdir()
    record.rename(box.root / "data/runs/other" / record.name)
    return Trouble("validate")


@case("misplaced-repeat", "mv")
def moved_repeat(box):
    box.goal(items=2)
    passes(box, "a", ["yes", "no"], ["no", "no"])
    paste(box, "cp -R data/runs-repeats/g data/runs && rm -r data/runs-repeats")
    return Trouble("validate")


@case("scores-differ", "evh rescore")
def scorer_that_reads_the_environment(box, monkeypatch):
    box.goal(scorer="import os\ndef score(item, output):\n    return output == os.environ['WANT']")
    monkeypatch.setenv("WANT", "yes")
    box.answer("a", right(7, 10))
    monkeypatch.setenv("WANT", "no")
    return Trouble("validate --recompute")


@case("unpurged", "evh retire")
def restored_after_a_purge(box):
    run = one(committed(box), "data/runs/g/a-*.json").stem[-12:]
    box.evh("retire", "--run", run, "--purge")
    box.git("checkout", "HEAD", "data/runs")
    return Trouble("validate")


@case("holds-copies", "evh retire")
def purge_beside_a_repeat(box):
    python_arm(box)
    first, _ = (step["run"] for step in box.json("run", "--repeats", 2)["plan"])
    return Trouble(f"retire --run {first} --purge")


@case("holds-copies", "rm")
def purge_beside_a_journal(box, server):
    box.goal(2, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    run = box.json("run")["plan"][0]["run"]
    server.answer = lambda request: Reply("yes") if request.prompt == "q0" else fails(400)
    box.evh("run", "--again", code=2)
    return Trouble(f"retire --run {run} --purge")


# Git


@case("commit-failed", "git -C")
def refused_by_a_hook(box):
    inner = Sandbox(box.root / "my evals")
    inner.write("evh.toml", "")
    hook = box.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1")
    hook.chmod(0o755)
    two_arms(inner)
    return Trouble("promote --arm a --commit", inner, hook.unlink, then="goals --goal g --at HEAD")


@case("no-repository", "git init")
def outside_git(box):
    shutil.rmtree(two_arms(box).root / ".git")
    return Trouble("promote --arm a --commit")


@case("no-commit", "git add")
def before_the_first_commit(box):
    two_arms(box)
    return Trouble("goals --at HEAD")


@case("shallow-clone", "git fetch")
def log_of_a_shallow_clone(box):
    return Trouble("log", clone_of(box, "--depth", 1))


@case("no-merge-base", "git fetch")
def branches_that_meet_further_back(box):
    return Trouble("diff origin/main", clone_of(box, "--depth", 1, "--no-single-branch"))


@case("missing-object", "git -C")
def partial_clone(box):
    return Trouble("goals --at origin/main", clone_of(box, "--filter=blob:none"))


@case("lfs-pointer", "git -C")
def unfetched_dataset(box):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    return Trouble("rescore", clone(falls(track_in_lfs(box, DATASET))))


@case("missing-submodule", "git -C")
def clone_without_submodule(box, monkeypatch):
    allow_local_submodules(monkeypatch)
    return Trouble("goals", clone(store_in_submodule(box, "data")))


@case("submodule-behind", "git -C")
def submodule_at_an_earlier_commit(box, monkeypatch):
    allow_local_submodules(monkeypatch)
    falls(store_in_submodule(box, "data")).git("-C", "data", "switch", "--detach", "HEAD~")
    return Trouble("validate")


@case("push-submodule", "git -C")
def commit_in_submodule(box, monkeypatch):
    def push_and_clone(here, fix):
        paste(here, fix.replace("BRANCH", "results"))
        assert clone(box, "--recurse-submodules").view()["baseline"] == "a"

    allow_local_submodules(monkeypatch)
    falls(store_in_submodule(box, "data"))
    return Trouble("promote --arm a --commit", then="validate", person=push_and_clone)


@case("unkept-file", "git -C")
def ignored_dataset(box):
    box.write(".gitignore", "datasets/")
    committed(box)
    return Trouble("validate")


def lacking_revision(name, revision_in, *flags, remote="origin"):
    def cause(box):
        lacking = clone_of(box, *flags, remote=remote)
        return Trouble(f"goals --at {revision_in(box)}", lacking)

    cause.__name__ = name
    case("unknown-revision", "git fetch")(cause)


SHALLOW = ("--depth", 1)
lacking_revision("branch", lambda box: "main", *SHALLOW)
lacking_revision("below_a_branch", lambda box: "origin/main~1", *SHALLOW)
lacking_revision("below_head", lambda box: "HEAD~2", *SHALLOW)
lacking_revision("tag", lambda box: "v1.0", *SHALLOW)
lacking_revision("commit", lambda box: box.git("rev-parse", "main~"), *SHALLOW)
lacking_revision("short_id", lambda box: box.git("rev-parse", "main")[:9], "--single-branch")
lacking_revision("other_remote", lambda box: "up/main^", "--single-branch", remote="up")


# Projects, runs and scores


@case("no-project", "evh init")
def no_settings(box):
    (box.root / "evh.toml").unlink()
    box.damaged = True  # `init` starts the project where it is pasted.
    return Trouble("goals")


@case("no-goal", "evh init")
def no_goal_file(box):
    return Trouble("run")


@case("stale", "evh rescore")
def edited_scorer(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    return Trouble("validate")


@case("stale", "evh run")
def edited_adapter(box):
    run_and_committed(box)
    box.edit("says.py", "return", "return '' +")
    return Trouble("validate")


@case("stale", "evh run")
def edited_adapter_at_the_gate(box):
    edited_adapter(box)
    return Trouble("gate --base HEAD")


@case("mixed-scorers", "evh rescore")
def arm_added_after_a_scorer_edit(box):
    edited_scorer(box)
    box.answer("c", right(3, 10))
    return Trouble("validate")


@case("mixed-references", "evh rescore")
def arm_added_after_a_label_edit(box):
    two_arms(box).edit("data/datasets/g.jsonl", '"q9", "expected": "yes"', '"q9", "expected": "no"')
    box.answer("c", right(3, 10))
    return Trouble("validate")


@case("mixed-references", "evh retire")
def ready_scores_before_a_label_edit(box):
    ready(box, AXIS, {"a": {"correct": [1, 0]}})
    box.edit("data/datasets/g.jsonl", '"q1", "expected": "yes"', '"q1", "expected": "no"')
    rows = ({"id": f"i{n}", "correct": 1} for n in range(2))
    box.import_rows(rows, "--goal", "g", "--arm", "b", "--score", "correct")
    return Trouble("validate")


@case("mixed-scorers", "evh retire")
def ready_scores_beside_a_scorer(box):
    ready(box, AXIS, {"a": {"correct": [1, 0]}})
    box.goal(2)
    box.answer("b", right(1, 2))
    return Trouble("validate")


@case("repeats-left-out", "evh rescore")
def repeat_after_a_scorer_edit(box):
    run_and_committed(box)
    box.write("scorers/g.py", LENIENT)
    box.evh("run", "--repeats", 2)
    return Trouble("goals --goal g")


@case("too-few-passes", "evh run")
def one_pass_for_two(box):
    running(box, {"a": right(3, 4)}, f'{AXIS}aggregate = "pass@2"\n').evh("run")
    return Trouble("goals --goal g")


@case("needs-rescore", "evh rescore")
def outputs_and_scorer_changed(box):
    committed(box).write("scorers/g.py", LENIENT)
    box.answer("a", right(9, 10))
    return Trouble("diff HEAD")


@case("other-reference", "evh rescore")
def placed_with_other_labels(box):
    items = ({"id": f"i{n}", "input": f"q{n}", "expected": "no"} for n in range(10))
    labels = box.write_rows("l.jsonl", items)
    two_arms(box).evh("rescore", "--reference", labels, "--out", box.root / "aside")

    def relabel():
        box.edit("data/datasets/g.jsonl", "yes", "no")

    return Trouble(f"place {box.root}/aside", first=relabel, then="validate --strict")


@case("scorer-failed", "evh rescore")
def scorer_with_a_typo(box):
    python_arm(box)
    box.write("scorers/g.py", "def score(item, output):\n    return item.expcted")
    return Trouble("run", first=lambda: box.write("scorers/g.py", EXACT), then="validate --strict")


@case("reused", "evh run")
def back_to_an_earlier_config(box):
    for outputs in (right(1, 2), right(2, 2)):
        running(box, {"a": outputs}).evh("run")
    running(box, {"a": right(1, 2)})
    return Trouble("run --dry-run")


@case("resumed", "evh run")
def again_that_stopped_at_the_second_arm(box, server):
    arms = "".join(f'[arms.{arm}]\nurl = "{server.url}/{arm}"\n' for arm in "ab")
    box.goal(2, AXIS + arms)
    server.answer = lambda request: fails(401) if request.path.endswith("b") else Reply("yes")
    box.evh("run", "--again", code=2)
    return Trouble("run --again --dry-run")


@case("no-outputs", "evh run")
def replay_of_failures(box):
    python_arm(box, "def run(item, config):\n    return open('says').read()", 2)
    box.evh("run", code=None)
    box.write("says", "yes")
    return Trouble("replay --arm a")


@case("diverged", "evh resolve")
def arm_replaced_on_two_branches(box):
    on_two_branches(two_arms(box), lambda number: box.answer("a", right(number, 10)))
    return Trouble("validate")


@case("unknown-arm", "evh retire")
def retired_arm(box):
    two_arms(box).evh("retire", "--arm", "a", "--why", "Old")
    return Trouble("promote --goal g --arm a")


@case("arm-retired", "evh retire")
def retired_arm_imported_again(box):
    table = box.write_rows("t.jsonl", [{"id": "i0", "output": "yes"}])
    two_arms(box).evh("import", table, "--goal", "g", "--arm", "c")
    box.evh("retire", "--arm", "c", "--why", "Old")
    return Trouble(f"import {table} --goal g --arm c")


@case("no-baseline", "evh promote")
def nothing_promoted(box):
    two_arms(box)
    return Trouble("gate --arm b")


# The judge


@case("no-judge", "evh rescore")
def judging_without_a_judge(box):
    edited_scorer(box)
    return Trouble("judge", then="validate --strict")


@case("replies-lacking", "evh judge")
def new_prompts(box):
    judged(box)
    box.evh("run")
    box.edit("scorers/g.py", "judge(item.id)", "judge(item.id + '?')")
    return Trouble("rescore")


@case("judge-skipped", "evh judge")
def judge_that_was_down(box):
    judged(box, reply="prompt if prompt != 'i1' else open('up').read()")
    box.evh("run", "--retries", 0, code=None)
    return Trouble("goals --goal g", first=lambda: box.write("up", "i1"))


@case("judge_required_unmet", "evh judge")
def required_judge_that_was_down(box):
    judged(box, "judge_required = true", "open('up').read()")
    box.write("rubric.yaml", "criteria:\n  - {name: correct, grader: judge, description: Right.}")
    box.edit("data/goals/g.toml", "scorers/g.py", "rubric.yaml")
    return Trouble("run --retries 0", first=lambda: box.write("up", "1"), then="rescore")


@case("judge-unreadable", "evh judge")
def judge_on_its_own_scale(box):
    box.goal(12)
    box.write(
        "data/goals/g.toml",
        'dataset = "g"\nscorer = "builtin:relevance"\n[judge]\nfunction = "j.py"',
    )
    set_judge(box, "'7'")
    box.answer("a", right(12, 12))

    def name_the_scale():
        box.edit("data/goals/g.toml", "[judge]", "[judge]\nscale = [1, 10]")

    return Trouble("judge", first=name_the_scale)


def labels(box):
    rows = ({"id": f"i{n}", "label": n % 2} for n in range(4))
    return box.write_rows("labels.jsonl", rows)


@case("uncalibrated-judge", "evh calibrate")
def judge_without_labels(box):
    judged(box, reply="prompt if prompt in ('i1', 'i3') else ''")
    box.evh("run")
    box.commit()
    return Trouble("gate --base HEAD", file=labels(box))


@case("low-kappa", "evh calibrate")
def judge_that_disagrees(box):
    judged(box, "min_kappa = 0.5", "prompt if prompt in ('i0', 'i2') else ''")
    box.evh("run")
    box.evh("calibrate", "--measure", "correct", "--labels", labels(box), code=None)
    box.commit()

    def improve():
        set_judge(box, "prompt if prompt in ('i1', 'i3') else ''")
        box.evh("judge")

    return Trouble("gate --base HEAD", first=improve, file=labels(box))


# Rounds


@case("no-open-round", "evh round-open")
def closing_no_round(box):
    two_arms(box)
    return Trouble("round-close --conclusion Done")


@case("round-open", "evh round-close")
def opening_a_second(box):
    two_arms(box).evh("round-open", "--adopt")
    return Trouble("round-open")


@case("round-closed", "evh round-open")
def running_in_a_closed_round(box):
    running(box, {"a": right(1, 2)}).evh("round-open")
    box.evh("round-close", "--conclusion", "Done")
    return Trouble("run --round r1", then="run --round r2")


@case("has-rounds", "evh round-open")
def adopting_twice(box):
    closed_round(box)
    return Trouble("round-open --adopt", then="round-close --round r2 --conclusion Done")


@case("no-runs", "evh run")
def adopting_nothing(box):
    running(box, {"a": right(1, 2)})
    return Trouble("round-open --adopt")


@case("diverged", "evh round-close")
def round_opened_on_two_branches(box):
    on_two_branches(two_arms(box), lambda _: box.evh("round-open", "--adopt"))
    return Trouble("validate")


# The gate


@case("arm-gone", "evh retire")
def arm_left_the_goal_file(box):
    run_and_committed(box, b=right(1, 4))
    running(box, {"a": right(3, 4)})
    return Trouble("gate --base HEAD")


@case("missing-goal", "evh retire")
def goal_file_deleted(box):
    run_and_committed(box)
    (box.root / "data/goals/g.toml").unlink()
    return Trouble("gate --base HEAD", first=lambda: box.git("checkout", "data/goals"), then="runs")


@case("missing-run", "evh run")
def goal_moved_to_another_dataset(box):
    run_and_committed(box)
    paste(box, "cp data/datasets/g.jsonl data/datasets/copy.jsonl")
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "copy"')
    return Trouble("gate --base HEAD")


@case("missing-run", "evh validate --fix")
def earlier_run_deleted(box):
    run_and_committed(box)
    shutil.rmtree(box.root / "data/runs")
    box.evh("run")
    return Trouble("gate --base HEAD")


@case("stale", "evh rescore")
def edited_scorer_at_the_gate(box):
    run_and_committed(box)
    box.write("scorers/g.py", LENIENT)
    return Trouble("gate --base HEAD")


@case("mixed-scorers", "evh rescore")
def earlier_run_on_the_old_scorer(box):
    edited_scorer_at_the_gate(box)
    running(box, {"a": right(4, 4)})
    box.write("scorers/g.py", LENIENT)
    box.evh("run")
    return Trouble("gate --base HEAD")


@case("sparse-checkout", "git sparse-checkout")
def store_left_off_the_disk(box):
    committed(box).git("sparse-checkout", "set", "data/goals", "data/datasets", "scorers", "notes")
    return Trouble("gate --base HEAD")


def served(box, server, items=4, settings=AXIS):
    box.goal(items, f'{settings}[arms.a]\nurl = "{server.url}"\nversion = 1')
    server.answer = lambda request: Reply("yes")


@case("unfinished-run", "evh run")
def outage_during_a_fresh_pass(box, server):
    served(box, server)
    box.evh("run", "--commit")
    server.answer = lambda request: fails(400)
    box.evh("run", "--again", code=2)
    return Trouble("gate --base HEAD", first=lambda: served(box, server))


@case("overruled-run", "evh run")
def worse_run_resolved_away(box, server):
    served(box, server)
    box.evh("run")
    base, runs = box.commit(), []

    def measure(number):
        server.answer = lambda request: Reply("yes" if number else "no")
        runs.append(box.json("run", "--again")["plan"][0]["run"])

    on_two_branches(box, measure)
    box.evh("resolve", "--keep", runs[1])
    return Trouble(f"gate --base {base}")


@case("too-few-items", "evh run")
def noisy_system(box, server):
    served(box, server, 60, f'[gate]\nrule = "evidence"\n{AXIS}')
    box.edit("data/goals/g.toml", "[arms.a]", "[run]\nconcurrency = 1\n[arms.a]")
    draw = random.Random(1)
    server.answer = lambda request: Reply(draw.choice(["yes", "no"]))
    box.evh("run", "--repeats", 2)
    box.git("branch", "base", box.commit())
    box.evh("run", "--again", "--commit")

    def on_the_other_side():
        box.git("checkout", "-q", "base")
        box.evh("run", "--repeats", 12, "--commit")
        box.git("checkout", "-q", "main")
        box.git("merge", "-q", "--no-edit", "base")

    return Trouble("gate --base base", first=on_the_other_side)


def fallen_beside_a_baseline(box, change, outputs=("yes",) * 17 + ("YES",) * 3):
    """The arm has got worse, and the change hides that."""
    box.goal(20)
    box.answer("a", right(20, 20))
    box.evh("promote", "--arm", "a", "--commit")
    change()
    box.answer("a", outputs)
    box.evh("rescore")
    return Trouble("gate --arm a")


@case("scorer-changed", "evh promote")
def lenient_scorer(box):
    trouble = fallen_beside_a_baseline(box, lambda: None)
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore")
    return trouble


@case("items-left", "evh promote")
def hard_items_dropped(box):
    return fallen_beside_a_baseline(box, lambda: box.goal(10), right(10, 10))


@case("labels-changed", "evh promote")
def labels_fitted_to_the_outputs(box):
    def relabel():
        for n in range(17, 20):
            box.edit(
                "data/datasets/g.jsonl", f'{n}", "expected": "yes"', f'{n}", "expected": "YES"'
            )

    return fallen_beside_a_baseline(box, relabel)


@case("rules-changed", "evh promote")
def threshold_widened(box):
    return fallen_beside_a_baseline(box, lambda: box.goal(20, f"{AXIS}threshold = 0.9"))


@case("gaps", "evh promote")
def baseline_older_than_the_items(box):
    running(box, {"a": right(4, 4)}).evh("run")
    box.evh("promote", "--arm", "a")
    running(box, {"a": right(8, 8), "b": right(8, 8)}).evh("run")
    return Trouble("gate --arm b")


def label_by_sheet(box, fix):
    """The command opens the app. With `--to` it draws the same outputs."""
    paste(box, f"{fix} --to s.csv && sed -i.bak 's/or no,,/or no,yes,/' s.csv")
    box.evh("review", "--from", "s.csv")


def to_label(box, settings=""):
    box.git("config", "user.name", "Ada")
    box.goal(40, settings)
    box.answer("a", right(30, 40))


@case("no-labels", "evh review")
def nothing_to_calibrate_with(box):
    to_label(box)
    return Trouble("calibrate --measure correct", person=label_by_sheet)


@case("not-corrected", "evh review")
def a_handful_of_labels(box):
    to_label(box)
    label_sample(box, "a", 4, lambda _: True)
    return Trouble("goals", person=label_by_sheet)


@case("too-few-labels", "evh review")
def a_corrected_axis_with_no_labels(box):
    to_label(box, AXIS + "corrected = true\n")
    return Trouble("goals", person=label_by_sheet)


@case("labels-waiting", "evh review")
def a_killed_review_app(box):
    to_label(box)
    visit = ReviewSession(Project.open(box.root), ReviewOptions(goal="g"))
    place = visit.open("correct", "sample")
    visit.label(place, place.task, "yes", "")
    return Trouble("goals", person=label_by_sheet)


@case("only-repeats", "evh run")
def repeats_on_a_corrected_axis(box):
    python_arm(box, "import os\ndef run(item, config):\n    return os.urandom(8).hex()")
    box.edit("data/goals/g.toml", AXIS, AXIS + "corrected = true\n")
    box.evh("run")
    label_sample(box, "a", 4, lambda _: True)
    base = box.commit()
    box.evh("run", "--repeats", 2)
    return Trouble(f"gate --base {base}")


@case("no-name", "git config")
def nobody_to_label_as(box, monkeypatch, tmp_path):
    to_label(box)
    box.git("config", "--unset", "user.name")
    monkeypatch.delenv("GIT_AUTHOR_NAME")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    (tmp_path / "l.csv").write_text("id,label\ni0,yes\n")
    words = f"review --from {tmp_path / 'l.csv'} --measure correct --arm a"
    return Trouble(words, then=words)


@case("crashes", "evh run")
def run_until_it_stops_crashing(box, monkeypatch):
    source = "import os\ndef run(item, config):\n    return {'': 'yes'}[os.getenv(item.id, '')]"
    python_arm(box, source, 20)
    box.evh("run")
    base = box.commit()
    box.edit("data/goals/g.toml", "[arms.a]", "[arms.a]\nversion = 2")
    with monkeypatch.context() as crashing:
        for number in range(1, 16, 2):
            crashing.setenv(f"i{number}", "crashes")
        for _ in range(2):
            box.evh("run", "--replace")
    box.evh("run")
    return Trouble(f"gate --base {base}")


# Races


def raced(box):
    race_goal(box, 60, good=GOOD, poor=POOR)
    box.evh("run", "--race")


@case("dropped", "evh run")
def a_dropped_arm_as_the_baseline(box):
    raced(box)
    return Trouble("promote --arm poor")


@case("drop-in-doubt", "evh run")
def a_new_scorer_since_the_race(box):
    raced(box)
    box.edit("scorers/g.py", "output ==", "output.strip() ==")
    box.evh("rescore")
    return Trouble("goals")


# Private and erased text


@case("blob-store-not-allowed", "git config")
def a_url_in_a_new_checkout(box):
    private_project(box, blob_store=box.root.with_name("text").as_uri(), items=4)
    return Trouble("run")


@case("old-outline", "evh validate --fix")
def an_ignored_dataset_that_grew(box):
    private_project(box, items=4).evh("run")
    write_items(box, map(item, range(5)))
    return Trouble("validate")


@case("text-in-git", "evh validate --fix")
def text_from_before_the_blob_store(box):
    private_project(box, items=4).write("evh.toml", "format = 2\n")
    box.evh("run")
    private_project(box, items=4)
    return Trouble("validate")


@case("ambiguous-item", "evh forget")
def one_id_for_two_items(box):
    for name in "gh":
        box.goal(2, name=name)
    box.edit("data/datasets/h.jsonl", "q1", "another")
    return Trouble("forget --item i1")


@case("same-input", "evh forget")
def an_input_twice_with_no_ids(box):
    box.goal()
    box.write_rows("data/datasets/g.jsonl", [{"input": "a"}, {"input": "a"}, {"input": "b"}])
    return Trouble(f"forget --item {digest('a')}")


@case("unerased", "evh forget")
def a_row_that_came_back(box):
    two_arms(box).evh("forget", "--item", "i1")
    box.goal()
    return Trouble("validate")


@case("text-left", "rm")
def a_copy_of_the_text(box):
    private_project(box, items=4).edit(".gitignore", "data/datasets/\n", "")
    box.evh("run")
    box.commit()
    box.write("copy.txt", item(1)["input"])
    return Trouble("forget --item i1")


@case("text-erased", "evh run")
def labelling_what_was_too_old(box):
    running(box, {"a": right(3, 4)}).evh("run")
    box.evh("forget", "--older-than", "0h")
    return Trouble("review --sample 2 --to s.csv")


@case("text-erased", "evh promote")
def a_baseline_that_was_too_old(box):
    running(box, {"a": right(3, 4)}).evh("run")
    box.evh("promote", "--arm", "a")
    box.evh("forget", "--older-than", "0h")
    box.evh("run", "--again")
    box.write("scorers/g.py", "def score(item, output, baseline):\n    return {'correct': 1}")
    return Trouble("rescore")


@pytest.mark.sweep
@pytest.mark.parametrize("folder", [subfolder_of, lambda box: box], ids=["subfolder", "root"])
@pytest.mark.parametrize(("code", "verb", "cause"), CASES)
def test_the_printed_command_clears_its_finding(request, box, code, verb, cause, folder):
    needs = cause.__code__.co_varnames[: cause.__code__.co_argcount]
    trouble = cause(*map(request.getfixturevalue, needs))
    here = folder(trouble.box or box)
    before = here.evh(*trouble.words.split(), code=None)
    fixes = commands_in(printed_fixes(before, code), verb)
    assert fixes, before.out + before.err
    trouble.first()
    values = PLACEHOLDERS | {"FILE": str(trouble.file)}
    trouble.person(here, re.sub(r"\b(ARM|TEXT|FILE)\b", lambda found: values[found[0]], fixes[0]))
    after = here.evh(*(trouble.then or trouble.words).split(), code=0 if trouble.then else None)
    assert printed_fixes(after, code) == []


@pytest.mark.slow
def test_each_finding_whose_fix_is_a_command_has_a_case():
    """A new one needs a function above, marked with its code and the start of its command."""
    in_source, covered = commands_by_finding(), {each.values[:2] for each in CASES}
    assert {pair: in_source[pair] for pair in in_source.keys() - covered - NO_CASE.keys()} == {}
    assert NO_CASE.keys() <= in_source.keys()
