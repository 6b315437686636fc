"""What `blob_store` may name, and turning it on, changing it and turning it off."""

import shutil
import sys

import pytest
from arms import calls
from private_project import MARK, clone_of, item, marked_places, private_project, write_items
from sandbox import Sandbox, codes
from stories import paste


@pytest.fixture
def folder(box):
    return Sandbox(private_project(box, items=6).root.parent / "private")


def exported(box):
    return [(row["arm"], row["input"], row["output"]) for row in box.json("export")["rows"]]


@pytest.mark.parametrize(
    "place",
    [
        "",
        "simplecache::memory://b/x",
        "zip://x::memory://b/x.zip",
        "memory://key:hunter2@b/x",
        "memory://b/x?sig=hunter2",
        "//server/share",
    ],
)
def test_a_chain_a_password_or_a_share_is_refused_and_not_quoted(box, place):
    box.damaged = True
    error = private_project(box, blob_store=place).error("goals")
    assert error["code"] == "bad-value" and "`blob_store`" in error["message"]
    assert "hunter2" not in str(error)


def test_a_url_is_not_opened_until_this_checkout_allows_that_very_one(box, tmp_path):
    pytest.importorskip("fsspec")
    private_project(box, blob_store=(tmp_path / "one").as_uri(), items=3)
    refusal = box.error("run")
    assert refusal["code"] == "blob-store-not-allowed" and calls(box) == []
    paste(box, refusal["fix"])
    box.evh("run")
    assert len(exported(box)) == 6 and Sandbox(tmp_path / "one").files()
    box.edit("evh.toml", '/one"', '/one/more"')
    assert box.error("run", "--again")["code"] == "blob-store-not-allowed"


def test_a_url_without_fsspec_names_the_extra(box, monkeypatch):
    private_project(box, blob_store="memory://x").git("config", "evh.allowBlobStore", "memory://x")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    assert "[remote]" in box.error("run")["fix"]


@pytest.mark.sweep
@pytest.mark.parametrize("place", ["private", ".", "data", "../link"])
def test_a_folder_that_git_would_commit_is_refused_before_any_call(box, place):
    private_project(box, blob_store=place, items=3)
    (box.root.parent / "link").symlink_to(box.root / "adapters")
    assert box.error("run")["code"] == "text-in-git" and calls(box) == []
    assert box.error("run", "--out", "trial")["code"] == "text-in-git"


def test_a_folder_is_taken_from_the_root_and_may_lie_ignored_inside(box):
    private_project(box, blob_store="private", items=3).write("private/.gitignore", "*\n")
    Sandbox(box.root / "data/goals").evh("run", "--commit")
    assert box.files("private/runs/g/blobs/text-*")
    assert marked_places(clone_of(box)) == []
    assert box.error("run", "--out", "trial")["code"] == "text-in-git"


def test_commit_adds_no_dataset_but_follows_one_that_a_person_committed(box):
    box.write("evh.toml", 'blob_store = "../private"\n')
    flags = ("--goal", "g", "--scorer", "builtin:exact", "--commit")
    reply = box.import_rows([item(0, output=MARK)], *flags, "--arm", "a")
    assert "text-in-git" in codes(reply["notes"])
    assert marked_places(clone_of(box)) == []
    box.commit()
    reply = box.import_rows([item(n, output=MARK) for n in (0, 1)], *flags, "--arm", "b")
    assert "text-in-git" not in codes(reply["notes"])
    assert box.git("status", "--porcelain") == ""


def test_a_file_with_text_that_git_would_commit_gets_a_note(box, folder):
    box.evh("run")
    for words in (
        ("export", "--out", "rows.csv"),
        ("report", "--out", "site"),
        ("review", "--arm", "a", "--sample", "2", "--to", "sheet.csv"),
        ("score-preview", "--html", "preview.html"),
    ):
        assert "text-in-git" in codes(box.json(*words)["notes"]), words
    assert "text-in-git" not in codes(box.json("export", "--out", "../rows.csv")["notes"])


@pytest.mark.slow
def test_turning_it_on_and_off_costs_no_call_and_loses_no_text(box, folder):
    box.write("evh.toml", "format = 2\n")
    box.evh("run")
    box.git("tag", "before", box.commit())
    rows, _ = exported(box), calls(box)

    box.write("evh.toml", 'blob_store = "../private"\n')
    assert exported(box) == rows
    (note,) = (each for each in box.json("validate")["notes"] if each["code"] == "text-in-git")
    box.evh(*note["fix"].split()[1:], "--commit")
    assert box.files("data/**/text-*") == {} and box.git("status", "--porcelain") == ""
    box.evh("validate", "--strict", "--base", "before", "--fix")
    box.evh("run")
    assert (exported(box), calls(box), box.files("data/**/text-*")) == (rows, [], {})

    box.write("evh.toml", "format = 2\n")
    assert set(codes(box.json("validate", code=1)["errors"])) == {"missing-blob"}
    paste(box, "cp -R ../private/. data/")
    box.evh("validate")
    assert exported(box) == rows


def test_format_1_records_keep_their_text_and_validate_says_so(box, folder):
    box.write("evh.toml", "")
    box.goal(name="old")
    box.answer("a", ["yes"] * 10, goal="old")
    box.write("evh.toml", 'blob_store = "../private"\n')
    box.answer("b", [MARK] * 10, goal="old")
    assert box.json("validate")["blob_store"]["format_1_records"] == 1
    assert not any(MARK.encode() in data for data in box.files("data/runs/**/*").values())


@pytest.mark.slow
def test_another_place_is_no_damage_and_gets_what_new_records_need(box, folder):
    box.edit("data/goals/g.toml", "wrong = 8", "wrong = 0")
    box.evh("run", "--arm", "a")
    box.edit("evh.toml", "../private", "../other")
    assert not box.json("validate", "--strict")["blob_store"]["checked"]
    other = Sandbox(folder.root.with_name("other"))
    assert codes(box.json("validate")["notes"]) == ["text-absent"]

    box.evh("run", "--arm", "b")
    box.evh("retire", "--arm", "a", "--why", "Its text is elsewhere")
    assert len(exported(box)) == 6
    assert set(codes(box.json("validate", code=1)["errors"])) == {"missing-blob"}
    shutil.copytree(folder.root, other.root, dirs_exist_ok=True)
    box.evh("validate", "--strict")


def test_a_top_up_whose_outputs_are_gone_pays_for_nothing_until_asked(box, folder):
    box.evh("run")
    calls(box)
    shutil.rmtree(folder.root)
    write_items(box, map(item, range(7)))
    assert box.error("run")["code"] == "text-absent" and calls(box) == []
    box.evh("run", "--again")
    assert len(exported(box)) == 14


@pytest.mark.slow
def test_a_changed_file_is_never_shown(box, folder):
    box.evh("run")
    (path,) = folder.files("**/text-inputs-*")
    folder.edit(path, "question 1", "question 9")
    assert box.error("show", "--item", "i1")["code"] == "changed-blob"
    assert codes(box.json("validate", code=1)["errors"]) == ["changed-blob"]
    box.evh("goals")
    box.evh("run", "--again")
    box.evh("validate")
