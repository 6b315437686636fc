import json
import random

import pytest
from sandbox import codes, right, values_of
from stories import LENIENT, PRIVATE, one, passes, paste, two_arms, use_format

from evh.records.ids import hash_bytes


@pytest.fixture
def stored(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore")
    box.commit()
    return box


def errors(box, *flags):
    return box.json("validate", *flags, code=1)["errors"]


def test_a_sound_store_passes_even_strictly(stored):
    reply = stored.json("validate", "--strict")
    assert (reply["errors"], reply["notes"], reply["records"], reply["blobs"]) == ([], [], 4, 7)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("pattern", "old", "new", "code"),
    [
        ("data/runs/g/a-*.json", b'"mean": 0.6', b'"mean": 0.9', "changed-record"),
        ("data/runs/g/a-*.json", b'"role": "result"', b'"role": 7', "bad-record"),
        ("data/runs/g/blobs/inputs-*", b"q1", b"q2", "changed-blob"),
        ("data/runs/g/blobs/inputs-*", b"\n", b"\r\n", "changed-blob"),
    ],
)
def test_a_changed_file_is_found_and_restored(stored, pattern, old, new, code):
    path, before = one(stored, pattern), stored.files("data/runs*/**/*")
    path.write_bytes(path.read_bytes().replace(old, new))
    stored.commit()
    (error,) = errors(stored)
    assert error["code"] == code
    assert path.name in error["message"]
    paste(stored, error["fix"])
    assert stored.files("data/runs*/**/*") == before


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        ("data/runs/g/blobs/inputs-*", "missing-blob"),
        ("data/runs/g/a-*.json", "missing-record"),
        ("data/runs-rescored/*/runs/g/a-*.json", "missing-record"),
    ],
)
def test_a_missing_file_is_found_and_restored(stored, pattern, code):
    before = stored.files("data/runs*/**/*")
    one(stored, pattern).unlink()
    found = errors(stored)
    assert set(codes(found)) == {code}
    paste(stored, found[0]["fix"])
    assert stored.files("data/runs*/**/*") == before


def test_a_run_deleted_in_an_earlier_commit_comes_back_with_its_blobs(stored):
    before = stored.files("data/runs*/**/*")
    run = one(stored, "data/runs/g/a-*.json")
    for path in (run, *run.parent.glob(f"blobs/{run.stem[-12:]}*")):
        path.unlink()
    stored.commit()
    assert codes(errors(stored)) == ["missing-record"]
    assert len(stored.json("validate", "--fix")["restored"]) == 3
    assert stored.files("data/runs*/**/*") == before


def test_a_reformatted_record_is_read_noted_and_restored(stored):
    path = one(stored, "data/runs-rescored/*/runs/g/a-*.json")
    original = path.read_bytes()
    path.write_text(json.dumps(json.loads(original), indent=4, sort_keys=True))
    assert values_of(stored.view())["a"] == 0.8
    assert codes(stored.json("validate")["notes"]) == ["reformatted"]
    stored.evh("validate", "--strict", code=1)
    stored.evh("validate", "--fix", "--strict")
    assert path.read_bytes() == original


def test_a_record_in_the_wrong_folder_is_named_with_its_place(stored):
    run = one(stored, "data/runs/g/a-*.json")
    (stored.root / "data/runs/other").mkdir()
    run.rename(stored.root / "data/runs/other" / run.name)
    (error,) = [each for each in errors(stored) if each["code"] == "misplaced"]
    paste(stored, error["fix"])
    stored.evh("validate", "--strict")


def test_a_repeat_beside_its_first_pass_is_an_error(box):
    box.goal(items=2)
    rows = [{"id": f"i{n}", "pass": p, "output": "yes"} for n in range(2) for p in (1, 2)]
    box.evh("import", box.write_rows("t.jsonl", rows), "--goal", "g", "--repeat-field", "pass")
    repeat = one(box, "data/runs-repeats/g/*.json")
    repeat.rename(box.root / "data/runs/g" / repeat.name)
    (error,) = [each for each in errors(box) if each["code"] == "misplaced-repeat"]
    paste(box, error["fix"])
    box.evh("validate", "--strict")


def test_a_newer_format_is_refused_by_name(stored):
    stored.damaged = True
    data = b'{\n  "kind": "verdict",\n  "format": 99\n}\n'
    stored.write(f"data/choices/g/verdict-{hash_bytes(data)[:12]}.json", data.decode())
    (error,) = errors(stored)
    assert (error["code"], "format 99" in error["message"]) == ("newer-format", True)
    assert stored.error("promote", "--arm", "a")["code"] == "newer-format"


@pytest.mark.slow
def test_each_note_names_the_command_that_clears_it(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.edit("data/datasets/g.jsonl", '"q9", "expected": "yes"', '"q9", "expected": "no"')
    box.answer("c", right(3, 10))
    notes = box.json("validate")["notes"]
    assert set(codes(notes)) == {"mixed-scorers", "mixed-references", "stale"}
    box.evh("validate", "--strict", code=1)
    assert {note["fix"] for note in notes} == {"evh rescore --goal g"}
    paste(box, notes[0]["fix"])
    box.evh("validate", "--strict")


@pytest.mark.slow
def test_base_fails_on_a_deletion_that_leaves_a_sound_store(box):
    base = two_arms(box).commit()
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--commit")
    later = box.git("rev-parse", "HEAD")
    box.git("revert", "--no-edit", "HEAD")
    box.evh("validate", "--base", base)
    found = errors(box, "--base", later)
    assert codes(found) == ["deleted"] * 4
    paste(box, found[0]["fix"])
    box.evh("validate", "--base", later)


def test_base_does_not_ask_for_what_it_gained_after_the_branch_left(stored):
    stored.git("branch", "work")
    stored.answer("c", right(3, 10), "--commit")
    stored.git("checkout", "-q", "work")
    assert stored.json("validate", "--base", "main")["errors"] == []


@pytest.mark.slow
def test_recompute_finds_scores_that_the_scorer_does_not_give(box, monkeypatch):
    box.goal(
        scorer="import os\ndef score(item, output):\n    return output == os.environ['WANT']\n"
    )
    monkeypatch.setenv("WANT", "yes")
    box.answer("a", right(7, 10))
    assert box.json("validate", "--recompute")["recomputed"] == 1
    monkeypatch.setenv("WANT", "no")
    box.evh("validate")
    (error,) = errors(box, "--recompute")
    assert error["code"] == "scores-differ"
    paste(box, error["fix"])
    box.evh("validate", "--recompute")


def test_committed_and_uncommitted_records_are_told_apart(stored):
    (new,) = stored.answer("c", right(3, 10))["written"]
    assert stored.json("validate", "--strict")["uncommitted"] == [new]
    runs = stored.json("runs")["runs"]
    assert {run["arm"]: run["committed"] for run in runs} == {"a": True, "b": True, "c": False}
    assert stored.json("validate", "--at", "HEAD")["records"] == 4


def test_one_damaged_file_hides_no_other_goal_and_shows_no_number(stored):
    stored.damaged = True
    stored.goal(name="other")
    stored.answer("x", right(5, 10), goal="other")
    for pattern in ("data/runs-rescored/*/runs/g/a-*.json", "data/runs-rescored/*/runs/g/blobs/*"):
        for path in stored.root.glob(pattern):
            original = path.read_bytes()
            path.write_bytes(original.replace(b"1", b"0"))
            damaged, other = stored.json("goals", code=1)["goals"]
            assert values_of(other) == {"x": 0.5}
            assert values_of(damaged) in ({"a": 0.8}, {"b": 0.6})
            assert "damaged" in codes(damaged["notes"])
            assert damaged["decision"]["provisional"]
            stored.evh("gate", "--base", "HEAD", "--goal", "g", code=2)
            path.write_bytes(original)


@pytest.mark.slow
@pytest.mark.parametrize("formats", [[1], [2], [1, 2], [PRIVATE]], ids=str)
def test_every_single_byte_change_is_found(box, formats):
    from evh.integrity.audit import Audit
    from evh.integrity.blob_store import TextAudit
    from evh.progress import SILENT
    from evh.project.project import Project

    def is_found(project):
        audit, private = Audit(project, SILENT), project.store.private
        in_text = private and TextAudit(private, audit, SILENT).errors()
        return bool(audit.bad or in_text or any(each.reformatted for each in audit.entries))

    box.goal(items=2)
    for arm, format in zip("ab", formats, strict=False):
        use_format(box, format)
        box.answer(arm, ["yes", "né"])
    project, chance = Project.open(box.root), random.Random(0)
    assert not is_found(project)
    files = (
        box.files("data/runs/**/*") | box.files("data/choices/**/*") | box.files("private/r*/**/*")
    )
    for name, original in files.items():
        for position, byte in enumerate(original):
            other = b"\t"[0] if byte == 32 else (byte + chance.randrange(1, 256)) % 256
            changed = original[:position] + bytes([other]) + original[position + 1 :]
            (box.root / name).write_bytes(changed)
            assert is_found(project), (name, position)
        (box.root / name).write_bytes(original)


@pytest.mark.sweep
@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("moved", ["*", "*.json"])
def test_following_every_fix_for_moved_records_loses_nothing(box, moved, committed):
    box.goal(items=2)
    passes(box, "a", ["yes", "no"], ["no", "no"])
    whole = box.files("data/runs*/**/*")
    if committed:
        box.commit()
    paste(box, f"cd data/runs-repeats/g && cp -R {moved} ../../runs/g && rm -r {moved}")
    while (found := box.json("validate", code=None))["errors"]:
        assert "orphan-blobs" not in codes(found["notes"])
        paste(box, f"{found['errors'][-1]['fix']} || true")
        assert box.json("validate", code=None)["errors"] != found["errors"]
    for note in found["notes"]:
        paste(box, note["fix"])
    assert box.files("data/runs*/**/*") == whole


def test_fix_finds_the_blobs_that_a_moved_record_left_behind(box):
    two_arms(box)
    paste(box, "mkdir data/runs/old && mv data/runs/g/blobs data/runs/old")
    assert len(box.json("validate", "--fix")["restored"]) == 5
    assert values_of(box.view()) == {"a": 0.6, "b": 0.4}


@pytest.mark.sweep
@pytest.mark.parametrize("rule", ["runs/", "*.json", "*.jsonl", "blobs"])
def test_the_exemption_that_is_offered_fits_the_rule(box, rule):
    two_arms(box).write(".gitignore", rule)
    (error,) = errors(box)
    box.write(".gitignore", f"{rule}\n{error['fix'].split()[-1]}\n")
    box.evh("validate")
