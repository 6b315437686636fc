"""`evh report` as a command. None of this needs a browser."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from sandbox import codes, right
from stories import one, two_arms


def test_it_writes_the_same_pages_each_time_and_changes_nothing_else(box, tmp_path):
    untouched = two_arms(box).files("data/[!.]*/**/*")
    reply = box.json("report", "--out", "pages")
    assert Path(reply["index"]) == Path("pages/g/index.html")
    first = box.files("pages/**/*")
    assert sorted(first) == ["pages/g/index.html", "pages/g/items.html", "pages/index.html"]
    assert len(reply["written"]) == 3
    box.evh("report", "--out", "pages")
    assert (box.files("pages/**/*"), box.files("data/[!.]*/**/*")) == (first, untouched)
    assert not any(str(tmp_path).encode() in page for page in first.values())


def test_at_reads_a_commit_and_drops_the_pages_of_later_rounds(box, report):
    commit = two_arms(box).commit()
    box.evh("round-open", "--adopt")
    box.answer("late", right(10, 10))
    folder = report()
    (folder / "round-notes.html").write_text("mine")
    assert "late leads" in (folder / "index.html").read_text(encoding="utf-8")
    assert (folder / "round-r1.html").exists()
    page = (report("--at", "HEAD") / "index.html").read_text(encoding="utf-8")
    assert "a leads" in page and commit[:12] in page
    assert [path.name for path in folder.glob("round-*")] == ["round-notes.html"]


def test_a_report_written_again_removes_its_earlier_text_and_nothing_else(box, monkeypatch):
    monkeypatch.setattr("evh.render.html.explorer.PART_BYTES", 100)
    for goal in ("g", "gone"):
        box.goal(2, name=goal)
        box.answer("a", ["first"] * 2, goal=goal)
    written = box.json("report", "--out", "site")["written"]
    assert sorted(map(Path, written)) == sorted(map(Path, box.files("site/**/*")))
    shutil.copytree(box.root / "site/g", box.root / "site/g-copy")
    box.write("site/g/text/0123456789abcdef.js", "mine")
    box.write("site/g/text/notes.txt", "mine")
    shutil.copy(next(box.root.glob("site/gone/text/*")), box.root / "site/g/text/kept.js")
    mine = {
        path: data
        for path, data in box.files("site/**/*").items()
        if str(Path(path)) not in written
    }
    box.answer("a", ["second"] * 2)
    other_goal = box.files("site/gone/**/*")
    box.evh("report", "--out", "site", "--goal", "g")
    assert box.files("site/gone/**/*") == other_goal
    (box.root / "data/goals/gone.toml").unlink()
    box.evh("report", "--out", "site")
    box.evh("report", "--out", "fresh")
    fresh = {p.replace("fresh", "site", 1): d for p, d in box.files("fresh/**/*").items()}
    assert any("/text/" in path for path in fresh)
    assert box.files("site/**/*") == fresh | mine
    assert not (box.root / "site/gone").exists()


def test_it_overwrites_no_file_of_the_users(box):
    two_arms(box).write("site/g/items.html", "<h1>Mine</h1>")
    error = box.error("report", "--out", "site")
    assert error["code"] == "file-exists" and "items.html" in error["message"]
    assert box.files("site/**/*") == {"site/g/items.html": b"<h1>Mine</h1>"}
    assert box.error("report", "--out", "evh.toml")["code"] == "file-error"


def test_one_bad_goal_does_not_hide_the_others(box, report):
    two_arms(box).write("data/goals/bad.toml", "datasett = 1\n")
    folder = report(code=2)
    assert "datasett" in (folder.parent / "index.html").read_text(encoding="utf-8")
    assert "a leads" in (folder / "index.html").read_text(encoding="utf-8")


def test_damage_is_on_the_page_and_in_the_exit_code(box, report):
    two_arms(box).damaged = True
    one(box, "data/runs/g/a-*.json").write_text("{}")
    page = (report(code=1) / "index.html").read_text(encoding="utf-8")
    assert "This decision is provisional: damaged." in page


def test_a_goal_with_no_runs_and_a_lost_dataset_still_get_pages(box, report):
    box.goal()
    box.evh("round-open")
    assert "No arm has been run yet." in (report() / "round-r1.html").read_text(encoding="utf-8")
    box.answer("a", right(3, 10))
    (box.root / "data/datasets/g.jsonl").unlink()
    assert '"input":"q9"' in (report() / "items.html").read_text(encoding="utf-8")


def test_it_runs_no_project_code(box, report):
    two_arms(box).write("scorers/g.py", "open('ran', 'w')\ndef score(item, output): ...\n")
    assert "stale scorer" in (report() / "index.html").read_text(encoding="utf-8")
    assert not (box.root / "ran").exists()


@pytest.mark.slow
def test_open_hands_the_first_page_to_the_users_browser(box):
    two_arms(box).write("browser.py", "import sys\nopen('opened', 'w').write(sys.argv[1])\n")
    env = os.environ | {"BROWSER": f"{sys.executable} browser.py %s"}
    box.spawn("report", "--out", "my pages", "--open", env=env).communicate()
    assert (box.root / "opened").read_text() == (box.root / "my pages/g/index.html").as_uri()


def test_open_says_so_where_there_is_no_browser(box, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda address: False)
    assert codes(two_arms(box).json("report", "--out", "pages", "--open")["notes"]) == [
        "no-browser"
    ]
