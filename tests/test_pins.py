"""What a release promises: its stores open, and its flags and JSON keep their shape."""

import json
import shutil
from typing import get_args

import pins
import pytest
from jsonschema import Draft202012Validator
from sandbox import REPOSITORY, Sandbox, arms_of, codes, values_of

from evh.cli.commands import COMMANDS
from evh.records.codec import AnyRecord

FORMAT_1 = REPOSITORY / "tests/fixtures/format-1"
FORMAT_2 = REPOSITORY / "tests/fixtures/format-2"
SINCE_FORMAT_2 = {"labels", "outline", "rename", "erase"}
EVERY_KIND = {kind.__struct_config__.tag for kind in get_args(AnyRecord)}


@pytest.fixture
def old(box):
    shutil.copytree(FORMAT_1, box.root, dirs_exist_ok=True)
    box.commit()
    return box


def check(schema, value):
    Draft202012Validator(json.loads((REPOSITORY / f"schemas/{schema}.json").read_text())).validate(
        value
    )


def test_the_pinned_files_are_what_the_code_gives():
    wanted = pins.pinned()
    found = Sandbox(REPOSITORY).files("schemas/**/*")
    found |= {path: (REPOSITORY / path).read_bytes() for path in wanted if path.endswith(".md")}
    drifted = [p for p in {*wanted, *found} if wanted.get(p, "").encode() != found.get(p)]
    assert not drifted, "only add to the public surface; then run scripts/pin"


def checked_kinds(store):
    records = [json.loads(path.read_text()) for path in store.glob("**/*.json")]
    for record in records:
        check(f"records/{record['kind']}", record)
    return {record["kind"] for record in records}


def check_rows(schema, files):
    lines = [line for path in files for line in path.read_text().splitlines()]
    assert lines, schema
    for line in lines:
        check(f"rows/{schema}", json.loads(line))


def test_format_1_has_every_kind_of_record_and_fits_the_schemas():
    assert checked_kinds(FORMAT_1) == EVERY_KIND - SINCE_FORMAT_2
    for blob in pins.ROWS:
        check_rows(blob, FORMAT_1.glob(f"data/**/blobs/*{blob}*.jsonl"))


def test_format_2_has_every_kind_of_record_and_fits_the_schemas():
    assert checked_kinds(FORMAT_2) == EVERY_KIND
    for schema in pins.FORMAT_2_ROWS:
        check_rows(schema, FORMAT_2.glob(f"**/blobs/{schema.removeprefix('format-2-')}-*.jsonl"))


@pytest.mark.parametrize("text", ["in the blob store", "in Git"])
def test_format_2_opens_whole_and_needs_nothing_bought_again(box, text):
    shutil.copytree(FORMAT_2 / "project", box.root, dirs_exist_ok=True)
    if text == "in Git":
        box.write("evh.toml", "format = 2\n")
    place = box.root / ("data" if text == "in Git" else "../private")
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(FORMAT_2 / "private", place, dirs_exist_ok=True, ignore=hidden)
    box.commit()
    checked = box.json("validate", "--strict", "--recompute")
    assert (checked["records"], checked["recomputed"]) == (39, 8)

    double = box.view(goal="double")
    assert values_of(double) == {"padded": 1, "fragile": 5 / 7, "modest": 0.5}
    assert (double["baseline"], double["retired"]) == ("padded", ["zero"])
    assert box.json("rounds")["rounds"][0]["concluded"]["decision"]["leader"] == "padded"
    assert arms_of(box.view(goal="race"))["wrong"]["dropped"]["items"] == 8
    polite = arms_of(box.view(goal="tone"))["bot"]["measures"]["polite"]
    assert (polite["value"], polite["n"], polite["corrected"]["labels"]) == (0.5, 6, 6)
    rows = box.json("export", "--goal", "double", "--arm", "padded")["rows"]
    assert all(row["output"] and row["messages"] for row in rows)

    for line in ("run --goal race", "rescore --goal double", "judge --goal tone"):
        assert box.json(*line.split())["written"] == []


def test_format_1_opens_whole(old):
    checked = old.json("validate", "--recompute")
    assert (checked["records"], checked["blobs"], checked["recomputed"]) == (29, 39, 5)
    # That scorer uses a built-in grader, whose code has moved on.
    assert [note["fix"] for note in checked["notes"]] == ["evh rescore --goal tone"]

    double = old.view(goal="double")
    assert values_of(double) == {"fragile": 1, "padded": 1, "square": 1 / 8}
    assert values_of(double, "cost_usd") == dict.fromkeys(("fragile", "padded", "square"), 0.25)
    assert (double["baseline"], double["retired"]) == ("padded", ["zero"])
    arms = arms_of(double)
    assert (arms["fragile"]["gaps"], arms["square"]["passes"]) == ({"adapter_error": 1}, 2)
    assert [arm["stale"] for arm in arms.values()] == [[], [], []]
    assert "It ties with fragile on the items that they share." in old.evh("goals").out

    first, second = old.json("rounds")["rounds"]
    assert first["concluded"]["conclusion"] == "fragile is right where it answers"
    assert values_of(first["evidence"]) == values_of(double) | {"zero": 0}
    assert values_of(second["evidence"]) == {"padded": 1, "square": 1 / 8}

    tone = old.view(goal="tone")
    assert values_of(tone) == {"bot": pytest.approx((0.9 + 0.2 + 0.9) / 3)}
    assert codes(tone["notes"]) == ["stale", "judge-skipped", "gaps"]
    assert tone["notes"][1]["fix"].startswith("change the judge's prompt")
    assert values_of(old.view(goal="solved")) == {"x": 2 / 3, "y": 1 / 3}


def test_format_1_needs_nothing_bought_again(old):
    for line in ("run --goal double --arm padded", "rescore --goal double"):
        old.evh(*line.split())
    assert old.git("status", "--porcelain") == ""
    judged = old.json("judge", "--goal", "tone")
    assert (judged["calls"], [each["changed"] for each in judged["moved"]]) == (0, [0])


LINES = """
resolve --keep bf46dc5293fc
init
import t.jsonl --goal new --score score
run --goal double --arm square --repeats 3
replay --arm square
score-preview --goal double
rescore --goal double --out data/runs-trial
place data/runs-trial
judge --goal tone
calibrate --goal tone --measure polite --labels t.jsonl --label score
review --goal double --arm square --sample 2 --to sheet.csv
review --goal tone --measure polite --from labels.csv --who Ada
round-close --goal double --conclusion Done
round-open --goal double --from r2
promote --arm square
retire --arm fragile --why Slow
goals --by odd
rounds
runs
scorers
show bf46dc5293fc
show --goal tone --item d
compare padded square
log
diff HEAD
report --out pages
export --goal double --out rows.csv
validate
gate --base HEAD
forget --item d --goal tone
"""


def test_every_commands_reply_fits_its_schema(old):
    old.write_rows("t.jsonl", [{"id": "a", "input": "q", "score": 1}])
    old.write("labels.csv", "id,label\na,yes\n")
    old.edit("exact.py", "strip()", "lstrip()")
    next(old.root.glob("data/choices/double/resolve-*")).unlink()
    lines = [line.split() for line in LINES.strip().splitlines()]
    assert {words[0] for words in lines} == {name for each in COMMANDS.values() for name in each}
    for words in lines:
        reply = old.json(*words, code=None)
        variants = {"--item": "show-items", "--to": "review-sheet"}
        named = (variants[w] for w in words if w in variants and words[0] != "forget")
        check(f"replies/{next(named, words[0])}", reply)
    check("replies/error", old.json("show", "nothing", code=2))
