"""Ids and order come from the records, so whatever Git does to the commits changes no result."""

import shutil

import pytest
from sandbox import Sandbox, codes, right, values_of
from stories import LENIENT, paste, two_arms

LENIENT_VALUES = {"a": 0.8, "b": 0.6}
VIEWS = [
    ("goals",),
    ("rounds",),
    ("scorers",),
    ("runs",),
    ("log",),
    ("compare", "a", "b"),
    ("show", "--item", "i7"),
    ("show", "b", "--wrong"),
    ("validate",),
]


@pytest.fixture
def branched(box):
    """`work` re-scores and promotes, in a commit each; `main` has moved on by an arm."""
    two_arms(box).evh("round-open", "--adopt", "--commit")
    box.git("checkout", "-q", "-b", "work")
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--round", "r1", "--commit")
    box.evh("promote", "--arm", "b", "--commit")
    box.git("checkout", "-q", "main")
    box.write("README.md", "Elsewhere")
    box.commit()
    return box


def clone(box, *flags):
    target = box.root.parent / "clone"
    box.git("clone", "-q", *flags, box.root.as_uri(), target)
    return Sandbox(target)


def test_every_view_at_a_revision_equals_that_checkout(branched):
    branched.git("checkout", "-q", "work")
    checked_out = [branched.json(*view) for view in VIEWS]
    branched.git("checkout", "-q", "main")
    shutil.rmtree(branched.root / "data")
    branched.write("scorers/g.py", "raise SystemExit")
    assert [branched.json(*view, "--at", "work") for view in VIEWS] == checked_out


def test_settings_are_read_at_the_revision(box):
    two_arms(box).commit()
    box.git("mv", "data", "evals")
    box.write("evh.toml", 'store = "evals"\n')
    assert values_of(box.view("--at", "HEAD")) == values_of(box.view()) == {"a": 0.6, "b": 0.4}
    box.evh("validate", "--base", "HEAD")


@pytest.mark.sweep
@pytest.mark.parametrize(
    "steps",
    [
        [("merge", "--squash", "work"), ("commit", "-m", "Squashed")],
        [("checkout", "work"), ("rebase", "main")],
        [("cherry-pick", "main..work")],
    ],
    ids=["squash", "rebase", "cherry-pick"],
)
def test_rewritten_history_gives_the_same_results(branched, steps):
    expected = [branched.json(view, "--at", "work") for view in ("goals", "rounds")]
    for step in steps:
        branched.git(*step)
    assert [branched.json(view) for view in ("goals", "rounds")] == expected
    assert [e["kind"] for e in branched.json("log")["events"]] == [
        "round-open",
        "round-scoring",
        "promote",
    ]
    branched.evh("validate", "--strict")


def test_reverting_a_rescore_brings_the_old_scores_back(branched):
    branched.git("checkout", "-q", "work")
    branched.git("revert", "--no-edit", "HEAD~")
    assert values_of(branched.view()) == {"a": 0.6, "b": 0.4}
    branched.evh("validate", "--strict")


@pytest.mark.slow
def test_reverting_the_run_that_brought_the_shared_inputs_is_named_and_fixed(box):
    box.goal()
    box.commit()
    box.write("data/.gitattributes", "")
    box.commit()
    box.answer("a", right(6, 10), "--commit")
    box.answer("b", right(4, 10), "--commit")
    box.git("revert", "--no-edit", "HEAD~")
    assert values_of(box.view()) == {"b": 0.4}
    (error,) = box.json("validate", code=1)["errors"]
    assert "inputs-" in error["message"]
    paste(box, error["fix"])


@pytest.mark.slow
def test_a_shallow_clone_has_the_results_and_names_the_fetch_for_a_base(branched):
    shallow = clone(branched, "--depth", "1", "--branch", "work")
    assert values_of(shallow.view("--at", "HEAD")) == LENIENT_VALUES
    log = shallow.json("log")
    assert ({e["commit"] for e in log["events"]}, codes(log["notes"])) == (
        {None},
        ["shallow-clone"],
    )
    for words in (("diff",), ("gate", "--base"), ("validate", "--base")):
        error = shallow.error(*words, "origin/main")
        assert error["code"] == "unknown-revision"
    paste(shallow, error["fix"])
    assert shallow.json("gate", "--base", "origin/main")["verdict"] == "pass"


@pytest.mark.slow
def test_a_shallow_clone_without_the_merge_base_says_so(branched):
    shallow = clone(branched, "--depth", "1", "--no-single-branch", "--branch", "work")
    error = shallow.error("diff", "origin/main")
    assert error["code"] == "no-merge-base"
    paste(shallow, error["fix"])
    shallow.evh("diff", "origin/main")


@pytest.mark.sweep
@pytest.mark.parametrize("lacking", ["blob:none", "blob:limit=2k"])
def test_a_partial_clone_names_the_fetch_and_is_not_taken_for_damage(branched, lacking):
    branched.git("checkout", "-q", "work")
    branched.answer("long", ["no" * 200] * 10, "--commit")
    branched.git("checkout", "-q", "main")
    branched.git("config", "uploadpack.allowFilter", "true")
    partial = clone(branched, f"--filter={lacking}")
    commands = [("goals",), ("rounds",), ("validate",), ("gate", "--base", "main")]
    for words in commands:
        done = partial.evh(*words, "--at", "origin/work", code=2)
        assert "missing-object" in done.out + done.err
    paste(partial, partial.error("goals", "--at", "origin/work")["fix"])
    for words in commands:
        partial.evh(*words, "--at", "origin/work")
    assert values_of(partial.view("--at", "origin/work")) == LENIENT_VALUES | {"long": 0}


def test_a_linked_worktree_reads_and_commits(branched):
    branched.git("worktree", "add", "-q", branched.root.parent / "linked", "work")
    linked = Sandbox(branched.root.parent / "linked")
    linked.evh("promote", "--arm", "a", "--commit")
    assert linked.view("--at", "HEAD")["baseline"] == "a"
    assert values_of(linked.view("--at", "main")) == {"a": 0.6, "b": 0.4}


@pytest.mark.slow
def test_autocrlf_changes_neither_records_nor_scorer_ids(branched):
    windows = clone(branched, "--branch", "work", "--config", "core.autocrlf=true")
    assert b"\r\n" in (windows.root / "scorers/g.py").read_bytes()
    windows.evh("validate", "--strict")
    assert windows.json("rescore")["written"] == []


@pytest.mark.sweep
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_project_in_a_subfolder(tmp_path, object_format):
    top = Sandbox(tmp_path / "top")
    top.git("init", "-q", "-b", "main", f"--object-format={object_format}")
    inner = Sandbox(top.root / "apps" / "b öt")
    inner.write("pyproject.toml", "[tool.evh]\n")
    two_arms(inner).evh("round-open", "--adopt", "--commit")
    inner.write("scorers/g.py", LENIENT)
    below = Sandbox(inner.root / "scorers")
    commit = below.json("rescore", "--commit")["commit"]
    assert top.git("status", "--porcelain", "--", "apps") == ""
    assert values_of(below.view("--at", "HEAD~")) == {"a": 0.6, "b": 0.4}
    assert below.json("log")["events"][-1]["commit"] == commit
    assert below.json("diff", "HEAD~")["goals"][0]["status"] == "changed"
    assert below.json("validate", "--base", "HEAD~")["uncommitted"] == []


@pytest.mark.sweep
@pytest.mark.parametrize("has_repository", [True, False])
def test_without_history_all_that_needs_none_works(tmp_path, has_repository):
    box = Sandbox(tmp_path / "project")
    if has_repository:
        box.git("init", "-q")
    box.write("evh.toml", "")
    two_arms(box).evh("promote", "--arm", "b")
    for view in [*VIEWS, ("score-preview",), ("gate", "--arm", "a")]:
        box.evh(*view)
    assert box.json("runs")["runs"][0]["committed"] is (False if has_repository else None)
    cause = "no-commit" if has_repository else "no-repository"
    for words in (("goals", "--at", "HEAD"), ("diff", "main"), ("validate", "--base", "HEAD")):
        assert box.error(*words)["code"] == cause


def test_a_revision_is_never_taken_for_an_option(branched):
    assert branched.error("goals", "--at=--output=x")["code"] == "unknown-revision"
