"""A record, however it was made, gives a result or a clear error, and reaches no other file."""

import json
import random

import pytest
from sandbox import codes
from stories import LENIENT, PRIVATE, one, two_arms, use_format

from evh.records.ids import hash_bytes

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e308,
    "",
    "x",
    "../../x",
    "/etc/x",
    "a" * 64,
    "\x00",
    [],
    ["a" * 64],
    {},
    {"a": 1},
]
READERS = [
    "goals",
    "rounds",
    "runs",
    "scorers",
    "log",
    "log --arm a",
    "show --item i1",
    "validate",
    "diff HEAD",
    "gate --arm a",
]


@pytest.fixture
def story(box, request):
    use_format(box, getattr(request, "param", 1))
    two_arms(box).evh("round-open", "--adopt")
    box.write("scorers/g.py", LENIENT)
    for line in ("rescore --round r1", "promote --arm b", "round-close --conclusion Done"):
        box.evh(*line.split())
    box.commit()
    if box.files("private/*"):  # So that the outline is read.
        (box.root / "data/datasets/g.jsonl").unlink()
    box.damaged = True
    return box


def forge(path, edit):
    """Write an edited record under its new id, with copies of the blobs that it owns."""
    record = json.loads(path.read_bytes())
    edit(record)
    data = json.dumps(record, indent=2).encode() + b"\n"
    old, new = path.stem[-12:], hash_bytes(data)[:12]
    made = {path.with_name(path.name.replace(old, new)): data}
    for blob in path.parent.glob(f"blobs/{old}.*"):
        made[blob.with_name(blob.name.replace(old, new))] = blob.read_bytes()
    for target, content in made.items():
        target.write_bytes(content)
    return made


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.slow
@pytest.mark.parametrize("story", [1, 2, PRIVATE], indirect=True)
@pytest.mark.parametrize("seed", range(4))
def test_no_record_gives_a_traceback(story, seed):
    chance = random.Random(seed)
    records = sorted(story.root.glob("data/**/*.json"))

    def mutate(record):
        record["generation"] += 1
        holder, key = chance.choice(list(places(record)))
        if chance.random() < 0.3:
            del holder[key]
        else:
            holder[key] = chance.choice(
                [v for v in ODD_VALUES if chance.random() < 0.3 or type(v) is type(holder[key])]
                or [None]
            )

    for _ in range(25):
        made = forge(chance.choice(records), mutate)
        for line in READERS:
            done = story.evh(*line.split(), "--json", code=None)
            assert done.code in (0, 1, 2)
            assert isinstance(done.json, dict)
        for path in made:
            path.unlink()


@pytest.mark.sweep
@pytest.mark.parametrize("field", ["goal", "dataset", "round"])
def test_names_in_a_record_cannot_climb(story, field):
    forge(one(story, "data/runs/g/a-*.json"), lambda record: record.update({field: "../../out"}))
    assert codes(story.json("validate", code=1)["errors"]) == ["bad-record"]
    assert story.error("rescore")["code"] == "bad-record"


def test_a_record_cannot_name_a_scorer_outside_the_project(story):
    outside = story.write("../outside.py", "open(__file__ + '.ran', 'w')\nscore = len\n")
    story.edit("data/goals/g.toml", 'scorer = "scorers/g.py"', "")

    def point_outside(record):
        record["generation"] = 2
        record["instrument"] |= {"kind": "python", "adapter": "../outside.py"}

    forge(one(story, "data/runs/g/a-*.json"), point_outside)
    assert story.error("rescore")["code"] == "outside-project"
    assert not outside.with_suffix(".py.ran").exists()


def test_a_purge_record_cannot_remove_other_files(story):
    run = story.view()["arms"][0]["run"]
    story.evh("retire", "--run", run, "--purge")
    purge = one(story, "data/choices/g/retire-*.json")
    forge(
        purge,
        lambda record: record.update(files=["../evh.toml", "goals/g.toml", "runs/../../evh.toml"]),
    )
    purge.unlink()
    story.evh("retire", "--run", run, "--purge")
    assert {"evh.toml", "data/goals/g.toml"} <= story.files().keys()


@pytest.mark.sweep
@pytest.mark.parametrize("link", ["data/choices", "data/.cache", "data/choices/g"])
def test_nothing_is_written_through_a_link(story, link):
    outside = story.root.parent / "outside"
    outside.mkdir()
    if (story.root / link).exists():
        (story.root / link).rename(story.root.parent / "moved")
    (story.root / link).symlink_to(outside)
    assert story.error("promote", "--arm", "a")["code"] == "linked-file"
    story.evh("goals", code=None)
    assert list(outside.iterdir()) == []


def test_nothing_is_read_through_a_link(story):
    blob = one(story, "data/runs/g/blobs/inputs-*")
    outside = blob.rename(story.root.parent / "outside.jsonl")
    blob.symlink_to(outside)
    assert codes(story.json("validate", code=1)["errors"]) == ["linked-file"]
    assert story.error("show", "--item", "i1")["code"] == "linked-file"
