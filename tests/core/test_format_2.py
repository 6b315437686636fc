"""Format 2 keeps text apart from the numbers, stores it once, and reads as format 1 does."""

import json
import random

import pytest
from arms import AXIS, calls
from model_server import says
from sandbox import codes, values_of
from stories import one, paste

from evh.store import packing

ADAPTER = """
    def run(item, config):
        with open("calls.log", "a") as log:
            log.write(item.id + "\\n")
        if item.id == config.get("fails"):
            raise ValueError("SECRET error of " + item.input)
        return {"z": 1.0, "a": "SECRET answer to " + item.input}
"""
SCORER = """
    import evh
    def score(item, output, judge):
        if item.id == "i1":
            raise ValueError("SECRET crash")
        rated = evh.graders.rating(judge, "Rate " + item.id)
        return {"correct": rated, "other": evh.Unscored("SECRET gap") if item.id == "i2" else 1}
"""
ARMS = '[arms.a]\nadapter = "a.py"\n[arms.b]\nadapter = "a.py"\nconfig = { twin = true }\n'


def set_format(box, number):
    box.write("evh.toml", f'store = "data"\nformat = {number}\n')


def write_items(box, count, length=20):
    def text(number):
        return "SECRET " + random.Random(number).randbytes(length // 2).hex()

    rows = ({"id": f"i{n}", "input": text(n), "expected": "yes"} for n in range(count))
    box.write_rows("data/datasets/g.jsonl", rows)


def plain(box, items=5, length=20, format=2):
    box.write("a.py", ADAPTER)
    box.goal(settings=AXIS + ARMS)
    write_items(box, items, length)
    set_format(box, format)


def troubled(box, server):
    """A run with every kind of text: errors, gaps, a scorer's crash and a judge's replies."""
    server.answer = lambda request: says("SECRET" if "i3" in request.prompt else "SECRET\nScore: 1")
    judge = f'[judge]\nmodel = "m"\nbase_url = "{server.url}"\n'
    box.write("a.py", ADAPTER)
    box.goal(
        settings=f'{AXIS}{judge}[arms.a]\nadapter = "a.py"\nconfig.fails = "i0"', scorer=SCORER
    )
    write_items(box, 5)


def size(box, pattern="data/runs/**/*"):
    return sum(map(len, box.files(pattern).values()))


def test_only_text_files_hold_text_and_numbers_need_none(box, server):
    troubled(box, server)
    set_format(box, 2)
    box.evh("run")
    stored = box.files("data/runs*/**/*")
    holders = {path for path, data in stored.items() if b"SECRET" in data}
    assert holders == {path for path in stored if "/text-" in path}
    assert {path.split("-")[-2] for path in holders} == {"inputs", "outputs", "reasons", "replies"}
    record = json.loads(one(box, "data/runs/g/*.json").read_text())
    assert (record["format"], record["subject"]) == (2, ["run", "a", "g"])
    values, box.damaged = values_of(box.view()), True
    for path in holders:
        if "reasons" not in path:
            (box.root / path).unlink()
    assert values_of(box.view()) == values == {"a": 1}
    assert box.error("export")["code"] == "missing-blob"


def test_both_formats_give_the_same_rows(box, server):
    troubled(box, server)
    seen = []
    for number in (1, 2):
        set_format(box, number)
        box.evh("run", "--again", "--replace")
        shown = [box.json("show", "--item", f"i{n}")["items"][0] for n in range(5)]
        answers = [item["answers"][0] for item in shown]
        judged = [answer["judgements"][0] for answer in answers]
        seen.append(
            json.dumps(
                [
                    [item["input"] for item in shown],
                    [(answer["output"], answer["error"]) for answer in answers],
                    [(each["scores"], each["replies"]) for each in judged],
                ]
            )
        )
    assert seen[0] == seen[1]
    assert '{"z": 1.0, "a": "SECRET answer' in seen[1]


@pytest.mark.slow
def test_an_older_project_that_sets_format_2_reuses_what_it_has(box):
    plain(box, format=1)
    box.evh("run", "--commit")
    before, _ = box.files("data/runs/**/*"), calls(box)
    set_format(box, 2)
    assert box.json("run")["written"] == box.json("rescore")["written"] == []
    write_items(box, 6)
    box.evh("run", "--arm", "a")
    assert calls(box) == ["i5"]
    assert before.items() <= box.files("data/runs/**/*").items()
    box.edit("scorers/g.py", "==", "!=")
    assert [each["changed"] for each in box.json("rescore")["moved"]] == [6, 5]
    assert values_of(box.view()) == {"a": 1, "b": 1}
    box.evh("validate", "--recompute")


def test_a_repeat_or_a_second_arm_stores_no_text_again(box):
    plain(box)
    box.evh("run", "--arm", "a")
    text = box.files("data/**/text-*")
    assert len(box.json("run", "--repeats", "2")["written"]) == 3
    assert box.files("data/**/text-*") == text


def test_arms_of_one_import_share_their_text(box):
    set_format(box, 2)
    rows = [{"input": f"q{n}", "a": f"x{n}", "b": f"x{n}" if n else "other"} for n in range(9)]
    box.import_rows(rows, "--goal", "g", "--input", "input", "--output", "a", "--output", "b")
    assert b"".join(box.files("data/**/text-outputs-*").values()).count(b"\n") == 10


@pytest.mark.slow
def test_ten_top_ups_add_little(box):
    plain(box, 500, length=250)
    box.evh("run", "--arm", "a")
    first = size(box)
    for count in range(503, 531, 3):
        write_items(box, count, length=250)
        box.evh("run", "--arm", "a")
    assert len(calls(box)) == len(box.json("export")["rows"]) == 530
    assert size(box) < 1.2 * first


@pytest.mark.slow
def test_many_small_files_are_merged(box, monkeypatch):
    monkeypatch.setattr(packing, "MOST_FILES", 3)
    for count in range(20, 28):
        plain(box, count)
        (path,) = box.json("run", "--arm", "a")["written"]
        record = json.loads((box.root / path).read_text())
        assert max(map(len, [*record["blobs"].values(), *record["text"].values()])) <= 4
    rows = box.json("export")["rows"]
    assert [row["output"]["a"] for row in rows] == [f"SECRET answer to {r['input']}" for r in rows]
    assert len(rows) == 27


def test_a_rescore_adds_under_80_bytes_an_item(box):
    plain(box, 300)
    box.evh("run", "--arm", "a")
    before = size(box, "data/runs*/**/*")
    box.edit("scorers/g.py", "==", "!=")
    (path,) = box.json("rescore")["written"]
    assert path.startswith("data/runs-rescored/")
    assert size(box, "data/runs*/**/*") - before < 80 * 300


def test_a_trials_text_stays_with_it_until_it_is_placed(box):
    plain(box)
    box.evh("run", "--smoke", "2")
    box.evh("run", "--out", "trial")
    assert box.files("data/runs/**/*") == {}
    box.evh("place", "trial")
    for path in box.files("trial/**/*"):
        (box.root / path).unlink()
    assert len(box.json("export")["rows"]) == 10


@pytest.mark.slow
def test_two_branches_top_ups_merge(box):
    plain(box)
    box.write(".gitignore", "calls.log\n")
    box.evh("run")
    box.commit()
    for branch, arm in (("one", "a"), ("two", "b")):
        box.git("checkout", "-qb", branch, "main")
        write_items(box, 6)
        box.evh("run", "--arm", arm, "--commit")
    box.git("merge", "-q", "--no-edit", "one")
    box.evh("validate", "--strict", "--base", "main")
    assert len(box.json("export")["rows"]) == 12


@pytest.mark.sweep
@pytest.mark.parametrize("pattern", ["g/a-*.json", "g/blobs/text-outputs-*", "g/blobs/scores-*"])
def test_a_deleted_file_is_found_and_restored(box, pattern):
    plain(box)
    box.evh("run", "--arm", "a", "--commit")
    file = one(box, f"data/runs/{pattern}")
    file.unlink()
    assert codes(box.json("validate", code=1)["errors"])[0].startswith("missing-")
    box.evh("validate", "--fix")
    assert file.exists()


def test_a_misplaced_record_goes_back_to_its_text(box):
    plain(box)
    box.evh("run", "--arm", "a")
    record = one(box, "data/runs/g/*.json")
    (box.root / "data/runs-repeats/g").mkdir(parents=True)
    record.rename(box.root / "data/runs-repeats/g" / record.name)
    errors = box.json("validate", code=1)["errors"]
    paste(box, next(error["fix"] for error in errors if error["code"] == "misplaced"))
    box.evh("validate", "--strict")


def test_a_purge_reaches_a_secret_that_a_top_up_has_redacted(box):
    plain(box)
    box.edit("a.py", '"SECRET answer to "', '("hush-1234 " if item.id == "i2" else "")')
    (leaked,) = box.json("run", "--arm", "a")["written"]
    box.edit("evh.toml", "format = 2", 'format = 2\nredact.patterns = ["hush-[0-9]+"]')
    write_items(box, 6)
    box.evh("run", "--arm", "a")
    box.evh("retire", "--run", leaked, "--purge")
    assert not [path for path, data in box.files("data/**/*").items() if b"hush-1" in data]
    assert (len(calls(box)), len(box.json("export")["rows"])) == (6, 6)
