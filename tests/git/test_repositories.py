"""Repositories as teams have them: each works, or is refused with a fix that works."""

import os
import shutil
import subprocess
import sys

import pytest
from repositories import (
    BLOBS,
    DATASET,
    allow_local_submodules,
    clone,
    falls,
    needs_lfs,
    store_in_submodule,
    track_in_lfs,
)
from sandbox import Sandbox, codes, right, values_of
from stories import one, paste, running

pytestmark = pytest.mark.slow
LFS_USES = {"dataset": [DATASET], "blobs": [BLOBS], "both": [DATASET, BLOBS]}


@pytest.fixture(autouse=True)
def _local_submodules(monkeypatch):
    allow_local_submodules(monkeypatch)


def verdict(box, base="main", *flags):
    reply = box.json("gate", "--base", base, *flags, code=None)
    return reply.get("verdict") or reply["error"]["code"]


def assert_sees_the_fall(box, base="main"):
    assert verdict(box, base) == verdict(box, base, "--at", "HEAD") == "regression"
    changes = box.json("diff", base)
    (arm,) = changes["goals"][0]["arms"]
    assert [arm["measures"]["correct"][side]["value"] for side in ("before", "after")] == [0.9, 0.3]
    assert changes["goals"][0]["notes"] == []
    assert box.json("validate", "--base", base, "--strict")["uncommitted"] == []


def assert_sees_a_deletion(box, base="main"):
    for file in box.root.glob("data/runs/g/*.json"):
        file.unlink()
    assert "deleted" in codes(box.json("validate", "--base", base, code=1)["errors"])
    box.evh("validate", "--base", base, "--fix")


def drop_the_items_that_fail(box):
    lines = (box.root / "data/datasets/g.jsonl").read_text().splitlines(keepends=True)
    (box.root / "data/datasets/g.jsonl").write_text("".join(lines[:3]))


@pytest.mark.parametrize(
    "words",
    [
        ("gate", "--base", ""),
        ("gate", "--arm", "a", "--base", ""),
        ("gate", "--base", " "),
        ("validate", "--base", ""),
        ("validate", "--fix", "--base", ""),
        ("rescore", "--base", ""),
        ("diff", ""),
        ("diff", "main", ""),
        ("goals", "--at", ""),
    ],
)
def test_an_empty_revision_is_refused(box, words):
    falls(box).evh("promote", "--arm", "a")
    assert box.error(*words)["message"] == "the revision is empty"


@needs_lfs
@pytest.mark.parametrize("use", LFS_USES)
def test_files_in_lfs_are_read_at_a_revision(box, use):
    falls(track_in_lfs(box, *LFS_USES[use]))
    assert "g.jsonl" in box.git("lfs", "ls-files") or use == "blobs"
    assert "blobs/" in box.git("lfs", "ls-files") or use == "dataset"
    assert_sees_the_fall(box)
    next(box.root.glob("data/runs/g/blobs/*scores*")).unlink()
    assert box.json("validate", "--fix")["restored"]


@needs_lfs
@pytest.mark.parametrize("use", LFS_USES)
def test_a_clone_without_its_lfs_files_is_led_to_them_and_is_not_taken_for_damage(box, use):
    falls(track_in_lfs(box, *LFS_USES[use]))
    with (box.root / "data/datasets/g.jsonl").open("a") as file:
        file.write("\n")
    box.commit()
    lacking, fixes = clone(box), []
    while (reply := lacking.json("gate", "--base", "origin/main", code=None)).get(
        "verdict"
    ) != "regression":
        assert "damaged" not in lacking.evh("diff", "origin/main", code=None).err
        causes = [reply["error"]] if "error" in reply else reply["refusals"]
        causes += [each for check in reply.get("checks", ()) for each in check["refusals"]]
        assert "Git LFS" in causes[0]["message"] and causes[0]["fix"] not in fixes
        fixes.append(causes[0]["fix"])
        paste(lacking, fixes[-1])
    assert fixes
    assert_sees_the_fall(lacking, "origin/main")


@needs_lfs
def test_a_pointer_is_never_taken_for_a_golden_file(box):
    running(track_in_lfs(box, "*.txt"), {"a": ["yes"]})
    box.write("data/datasets/answer.txt", "yes")
    box.write_rows(
        "data/datasets/g.jsonl", [{"id": "i0", "input": 1, "golden_output_path": "answer.txt"}]
    )
    box.write("scorers/g.py", "def score(i, o):\n    return {'correct': o == i.golden_output_text}")
    box.commit()
    assert clone(box).error("run")["code"] == "lfs-pointer"


@pytest.mark.parametrize("attributes", ["filter=rot13", "text eol=crlf"])
def test_a_dataset_is_read_as_a_checkout_would_have_it(box, attributes):
    for way in ("clean", "smudge"):
        box.git("config", f"filter.rot13.{way}", "tr a-z n-za-m")
    box.goal()
    dataset = box.root / "data/datasets/g.jsonl"
    box.write(".gitattributes", f"data/datasets/* {attributes}\n")
    box.commit()
    dataset.unlink()
    box.git("checkout", "--", ".")
    assert_sees_the_fall(falls(box, has_goal=True))


@pytest.mark.parametrize("folder", ["data", "data/datasets", "data/runs"])
def test_a_submodule_is_committed_in_and_read_through(box, folder):
    falls(store_in_submodule(box, folder))
    assert box.git("status", "--porcelain") == ""
    assert_sees_the_fall(box)
    commit = box.json("promote", "--arm", "a", "--commit")["commit"]
    assert box.json("log")["events"][-1]["commit"] == commit == box.git("rev-parse", "HEAD")
    assert box.json("gate", "--arm", "a")["verdict"] == "pass"
    assert_sees_a_deletion(box)


def test_a_record_that_only_the_submodule_has_committed_is_still_to_be_committed(box):
    falls(store_in_submodule(box, "data")).evh("promote", "--arm", "a")
    Sandbox(box.root / "data").commit()
    assert len(box.json("validate")["uncommitted"]) == 1
    assert codes(box.json("retire", "--arm", "a", "--why", "Old", "--commit")["notes"]) == [
        "push-submodule"
    ]
    assert box.json("validate")["uncommitted"] == []


def test_a_submodule_that_a_switch_left_behind_passes_nothing(box):
    falls(store_in_submodule(box, "data"))
    box.git("switch", "-q", "--recurse-submodules", "main")
    box.git("switch", "-q", "work")
    (refusal,) = box.json("gate", "--base", "main", code=2)["refusals"]
    assert refusal["code"] == "submodule-behind"
    paste(box, refusal["fix"])
    assert_sees_the_fall(box)


@pytest.mark.parametrize("flags", [[], ["--recurse-submodules", "--shallow-submodules"]])
def test_a_clone_without_the_submodule_is_led_to_it(box, flags):
    falls(store_in_submodule(box, "data"))
    Sandbox(box.root / "data").git("push", "-q", "origin", "HEAD:main")
    lacking = clone(box, *flags)
    error = lacking.error("gate", "--base", "origin/main")
    assert error["code"] == "missing-submodule"
    paste(lacking, error["fix"])
    assert_sees_the_fall(lacking, "origin/main")


def test_a_store_that_left_its_submodule_is_still_read_at_the_base(box):
    falls(store_in_submodule(box, "data"))
    shutil.copytree(box.root / "data", box.root / "evals", ignore=shutil.ignore_patterns(".git"))
    box.git("rm", "-q", "data")
    box.write("evh.toml", 'store = "evals"\n')
    box.commit()
    assert_sees_the_fall(box)


@pytest.mark.parametrize("link", ["data/datasets", "data/datasets/g.jsonl"])
def test_a_linked_dataset_is_committed_with_its_target_and_read_at_the_base(box, link):
    box.goal()
    path, target = box.root / link, box.root / "corpus" / link.rpartition("/")[2]
    target.parent.mkdir()
    path.rename(target)
    path.symlink_to(os.path.relpath(target, path.parent))
    falls(box, has_goal=True)
    assert_sees_the_fall(clone(box), "origin/main")
    drop_the_items_that_fail(box)
    box.evh("rescore", "--base", "main")
    assert verdict(box) == "regression"


@pytest.mark.parametrize("way", ["link", "repository"])
def test_a_dataset_outside_the_repository_is_named(box, way):
    box.goal()
    datasets = box.root / "data/datasets"
    if way == "link":
        datasets.symlink_to(datasets.rename(box.root.parent / "corpus"))
    else:
        Sandbox(datasets).git("init", "-q")
    (note,) = box.answer("a", right(9, 10), "--commit")["notes"]
    assert "g.jsonl, outside this repository" in note["message"]
    assert box.json("validate")["notes"] == [note]


@pytest.mark.parametrize("hidden", ["data/datasets/g.jsonl", "scorers/", "says.py", "evh.toml"])
@pytest.mark.parametrize("where", ["global", ".gitignore", ".git/info/exclude"])
def test_a_file_that_git_ignores_is_named_when_results_rest_on_it(box, hidden, where):
    rules = box.write("../ignore" if where == "global" else where, f"{hidden}\n")
    box.git("config", "core.excludesFile", rules if where == "global" else os.devnull)
    notes = running(box, {"a": right(3, 4)}).json("run", "--commit")["notes"]
    (note,) = (each for each in notes if each["code"] == "unkept-file")
    assert f"`{hidden}` in " in note["message"]
    assert box.json("validate")["notes"] == [note]
    paste(box, note["fix"])
    box.commit()
    box.evh("validate", "--strict")
    clone(box).evh("validate", "--strict")


def test_a_dataset_may_be_ignored_where_text_is_kept_out_of_git(box):
    box.write("evh.toml", 'blob_store = "../private"\n')
    box.write(".gitignore", "data/datasets/\n")
    assert "unkept-file" not in running(box, {"a": right(3, 4)}).evh("run", "--commit").err
    box.evh("validate", "--strict")


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("flags", [["commit"], ["--literal-pathspecs", "commit", "-a"]])
def test_a_hook_sees_a_deletion_in_a_project_below_the_top(tmp_path, linked, flags):
    top = Sandbox(tmp_path / "top")
    top.git("init", "-q", "-b", "main")
    top.write("app/evh.toml", "")
    falls(Sandbox(top.root / "app"))
    check = f'#!/bin/sh\ncd app && exec "{sys.executable}" -m evh validate --base HEAD\n'
    top.write(".git/hooks/pre-commit", check).chmod(0o755)
    if linked:
        top.git("worktree", "add", "-q", tmp_path / "linked", "main")
        top = Sandbox(tmp_path / "linked")
    top.git(*flags, "--allow-empty", "-m", "Nothing")
    top.git("rm", "-rq", "app/data/runs")
    done = subprocess.run(["git", *flags, "-m", "Tidy"], cwd=top.root, capture_output=True)
    assert (done.returncode, b"[deleted]" in done.stdout + done.stderr) == (1, True)


def test_a_work_tree_that_only_the_environment_names(box, monkeypatch):
    (box.root / ".git").rename(box.root.parent / "apart.git")
    monkeypatch.setenv("GIT_DIR", str(box.root.parent / "apart.git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(box.root))
    assert_sees_the_fall(falls(box))
    assert_sees_a_deletion(box)


def test_a_partial_clone_of_an_older_git_fetches_nothing_unasked(box):
    falls(box).git("config", "uploadpack.allowFilter", "true")
    box.write("scorers/g.py", (box.root / "scorers/g.py").read_text() + "# Exact\n")
    box.commit()
    partial = clone(box, "--filter=blob:none")
    partial.git("config", "extensions.partialClone", "origin")
    packs = sorted(partial.root.glob(".git/objects/pack/*"))
    done = partial.evh("diff", "origin/main", "--json", code=2)
    assert packs == sorted(partial.root.glob(".git/objects/pack/*"))
    paste(partial, done.json["errors"][0]["fix"])
    assert_sees_the_fall(partial, "origin/main")
    assert_sees_a_deletion(partial, "origin/main")


@pytest.mark.parametrize("form", ["--object-format=sha256", "--ref-format=reftable", "--quiet"])
@pytest.mark.parametrize("borrows", [False, True])
def test_other_formats_and_borrowed_objects(tmp_path, form, borrows):
    box = Sandbox(tmp_path / "project")
    if subprocess.run(
        ["git", "init", "-b", "main", form, box.root], capture_output=True
    ).returncode:
        pytest.skip(f"this Git has no {form}")
    box.write("evh.toml", "")
    falls(box).git("gc", "-q")
    if borrows:
        box.git("clone", "-q", "--shared", box.root, tmp_path / "shared")
        box = Sandbox(tmp_path / "shared")
        box.git("branch", "main", "origin/main")
        assert one(box, ".git/objects/info/alternates")
    assert_sees_the_fall(box)
    assert values_of(box.view("--at", "main")) == {"a": 0.9}


def test_autocrlf_changes_no_item(box):
    box.goal()
    (box.root / "data/datasets/g.jsonl").unlink()
    rows = "".join(f'i{n},"two\nlines {n}",yes\n' for n in range(10))
    box.write("data/datasets/g.csv", f"id,input,expected\n{rows}")
    windows = clone(falls(box, has_goal=True), "--config", "core.autocrlf=true")
    assert b"two\r\n" in (windows.root / "data/datasets/g.csv").read_bytes()
    assert_sees_the_fall(windows, "origin/main")
