"""A store that a newer evh has written to: nothing is misread, lost or called damaged."""

import json

import pytest
from msgspec.structs import replace
from sandbox import codes, right

from evh.project.project import Project
from evh.records.ids import hash_bytes
from evh.records.runs import Rescore
from evh.store.entry import draft, hashes_of
from evh.store.layout import GITATTRIBUTES


@pytest.fixture
def stored(box):
    box.goal()
    box.answer("good", right(9, 10))
    box.answer("poor", right(2, 10))
    box.commit()
    return box


def write_record(box, folder, stem, **fields):
    text = json.dumps({"goal": "g", **fields}, indent=2) + "\n"
    path = f"data/{folder}/{stem}-{hash_bytes(text.encode())[:12]}.json"
    box.write(path, text)
    return path


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("folder", "stem", "envelope"),
    [
        ("runs/g", "good", {"kind": "run", "format": 99, "subject": ["run", "good", "g"]}),
        ("choices/g", "veto", {"kind": "veto", "format": 1}),
    ],
)
def test_a_newer_record_leaves_the_goal_without_a_leader(stored, folder, stem, envelope):
    stored.damaged = True
    write_record(stored, folder, stem, **envelope)
    (view,) = stored.json("goals", code=1)["goals"]
    assert [(note["code"], note["fix"]) for note in view["notes"]] == [
        ("newer-format", "upgrade evh")
    ]
    decision = view["decision"]
    assert (decision["leader"], decision["recommendation"], decision["contenders"]) == (
        None,
        None,
        [],
    )
    assert "leader" not in [arm["standing"] for arm in view["arms"]]
    assert codes(stored.json("gate", "--base", "HEAD", code=2)["refusals"]) == ["newer-format"]
    for command in ("runs", "log"):
        assert codes(stored.json(command, code=1)["notes"]) == ["newer-format"]
    assert stored.error("rescore")["code"] == "newer-format"
    fixed = stored.json("validate", "--fix", code=1)
    assert (codes(fixed["errors"]), fixed["restored"]) == (["newer-format"], [])


@pytest.mark.sweep
@pytest.mark.parametrize(("old", "new"), [('"format": 1', '"format": 9'), ('"run"', '"ruin"')])
def test_an_edit_that_makes_a_record_look_new_is_damage(stored, old, new):
    (path,) = stored.files("data/runs/g/good-*.json")
    stored.edit(path, old, new)
    assert codes(stored.json("validate", code=1)["errors"]) == ["changed-record"]
    assert stored.json("validate", "--fix")["restored"] == [path]


def test_a_new_folder_is_passed_over_and_kept_whole(stored):
    record = write_record(stored, "opinions/g", "opinion", kind="opinion", format=99)
    blob, own = "data/opinions/g/blobs/abc.jsonl", "data/notes/mine.json"
    for path in (blob, own):
        stored.write(path, "{}\n")
    stored.commit()
    assert stored.view()["decision"]["leader"] == "good"
    stored.evh("validate", "--strict")
    for path in (record, blob, own):
        (stored.root / path).unlink()
    errors = stored.json("validate", "--base", "HEAD", code=1)["errors"]
    assert {(e["code"], e["message"].split()[0]) for e in errors} == {
        ("deleted", record),
        ("deleted", blob),
    }
    assert set(stored.json("validate", "--fix", "--base", "HEAD")["restored"]) == {record, blob}


def test_an_older_stores_attributes_come_to_cover_new_folders(stored):
    stored.write(".gitattributes", "* text eol=crlf\n")
    stored.write("data/.gitattributes", GITATTRIBUTES + "runs/**/blobs/* filter=own\n")
    stored.commit()
    stored.evh("promote", "--arm", "good", "--commit")
    assert stored.git("status", "--porcelain") == ""

    def attribute(name, path):
        return stored.git("check-attr", name, f"data/{path}").rpartition(" ")[2]

    for path in ("labels/g/a.json", "new/g/a-0123456789ab.json", "new/g/blobs/a.jsonl"):
        assert attribute("text", path) == "unset"
    assert attribute("text", "datasets/g.jsonl") == "set"
    assert attribute("filter", "runs/g/blobs/a.jsonl") == "own"
    before = stored.files("data/.gitattributes")
    stored.evh("promote", "--arm", "poor")
    assert stored.files("data/.gitattributes") == before


@pytest.mark.sweep
@pytest.mark.parametrize("swapped", [False, True])
def test_scores_are_compared_as_values(stored, swapped):
    """A rival re-score has its rows reversed and respelled; `swapped` also moves two scores."""
    stored.edit("scorers/g.py", "==", "!=")
    stored.evh("rescore", "--arm", "good")
    store = Project.open(stored.root).store
    (first,) = store.ledger("g").of(Rescore)
    rows = [json.loads(line) for line in next(first.blobs("scores")).splitlines()]
    if swapped:
        rows[0]["id"], rows[-1]["id"] = rows[-1]["id"], rows[0]["id"]
    lines = (
        json.dumps({"measures": {"correct": float(row["measures"]["correct"])}, "id": row["id"]})
        for row in reversed(rows)
    )
    blobs = {"scores": ["\n".join(lines).encode()]}
    rival = replace(first.record, blobs=hashes_of(blobs), at=first.record.at.replace(year=2100))
    store.add(draft(rival, first.folder, blobs))
    assert ("diverged" in codes(stored.view()["notes"])) == swapped
    assert (
        "scores-differ" in codes(stored.json("validate", "--recompute", code=None)["errors"])
    ) == swapped
    assert len(stored.json("rescore", "--arm", "good")["written"]) == swapped
