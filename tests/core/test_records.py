"""What a store's files are, and which of them are current."""

import getpass
import json
from datetime import UTC, datetime

import pytest
from blake3 import blake3
from sandbox import EXACT, right, values_of
from stories import LENIENT, one, two_arms

from evh.project.project import Project
from evh.records import codec
from evh.records.ids import canonical, digest
from evh.records.steps import Promotion, Resolution
from evh.records.subjects import BASELINE
from evh.store import atomic
from evh.store.entry import draft
from evh.store.ledger import Ledger


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": [1.0, 2.5, None], "a": {"z": True, "y": -0.0}}, (
'{"a":{"y":0,"z":true},"b":[1,2.5,null]}'
)),
        ('é "q"\n\u2028語', '"é \\"q\\"\\n\u2028語"'),
        ([1e21, 1e-7, 0.1, 2**70], "[1000000000000000000000,1e-7,0.1,1180591620717411303424]"),
        ({"é": 1, "Z": 2, "a": 3}, '{"Z":2,"a":3,"é":1}'),
    ],
)  # fmt: skip
def test_canonical_json_is_pinned(value, text):
    assert canonical(value) == text.encode()
    assert digest(value) == blake3(text.encode()).hexdigest()[:16]


def test_the_digests_that_a_run_stores_are_pinned(box):
    box.goal(items=2)
    box.answer("a", right(1, 2))
    rows = one(box, "data/runs/g/blobs/*.outputs.jsonl").read_text().splitlines()
    assert json.loads(rows[0])["input_digest"] == blake3(b'"q0"').hexdigest()[:16]
    record = json.loads(one(box, "data/runs/g/*.json").read_bytes())
    assert record["reference"] == {"name": "g", "digest": "9c6eadd42cc38858"}


def test_a_record_is_named_by_its_bytes_and_names_no_place(box):
    box.goal()
    box.answer("GPT/4 ../é " + "x" * 300, right(6, 10))
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore")
    records = box.files("data/runs*/**/*.json")
    assert len(records) == 2
    for path, data in records.items():
        assert path.endswith(f"/gpt-4-{'x' * 26}-{blake3(data).hexdigest()[:12]}.json")
        assert data.startswith(b'{\n  "') and data.endswith(b"\n}\n")
        assert {"format", "kind", "at"} <= json.loads(data).keys()
        assert str(box.root.parent).encode() not in data
        assert f'"{getpass.getuser()}"'.encode() not in data


def test_a_rescore_alone_tells_a_reviewer_what_happened(box):
    run = two_arms(box).view()["arms"][0]
    box.write("scorers/g.py", LENIENT)
    reply = box.json("rescore", "--arm", "a", "--why", "Any case")
    (path,) = reply["written"]
    assert path.startswith(f"data/runs-rescored/{reply['scorer'][:12]}/runs/g/a-")
    record = json.loads((box.root / path).read_bytes())
    assert (record["arm"], record["why"], record["changed"]) == ("a", "Any case", 2)
    assert record["derived"] == {"from": run["run"], "with": reply["scorer"]}
    assert record["before"]["scorer"] == run["scorer"] != reply["scorer"]
    means = [side["measures"]["correct"]["mean"] for side in (record["before"], record["summary"])]
    assert means == [0.6, 0.8]


def test_inputs_are_shared_and_outputs_are_stored_once(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore")
    blobs = box.files("data/runs*/**/blobs/*")
    kinds = [sum(kind in path for path in blobs) for kind in ("inputs", "outputs", "scores")]
    assert kinds == [1, 2, 4]
    assert not any(b"YES" in data for path, data in blobs.items() if "outputs" not in path)


@pytest.mark.slow
def test_blobs_are_split_at_whole_lines_and_read_as_one(box):
    box.goal(items=30)
    box.answer("a", ["yes"] * 10 + ["n" * 300_000] * 20)
    sizes = [len(data) for data in box.files("data/runs/g/blobs/*.outputs*").values()]
    assert len(sizes) == 2
    assert codec.BLOB_BYTES <= max(sizes) < codec.BLOB_BYTES + 301_000
    assert box.json("show", "--item", "i29")["items"][0]["answers"][0]["output"] == "n" * 300_000


def test_blobs_are_written_before_their_record(box, monkeypatch):
    box.goal()
    written, write = [], atomic.write_file
    monkeypatch.setattr(
        atomic, "write_file", lambda *given: written.append(given[0]) or write(*given)
    )
    box.answer("a", right(6, 10))
    assert [path.suffix for path in written if "runs" in path.parts] == [".jsonl"] * 3 + [".json"]


def test_going_back_to_a_scorer_adds_a_record_and_edits_none(box):
    two_arms(box)
    for scorer in (LENIENT, EXACT, LENIENT):
        earlier = box.files("data/runs*/**/*")
        box.write("scorers/g.py", scorer)
        box.evh("rescore", "--arm", "a")
        assert earlier.items() < box.files("data/runs*/**/*").items()
    ledger = Project.open(box.root).store.ledger("g")
    chain = [entry for entry in ledger.entries if "rescored" in entry.path]
    chain.sort(key=lambda entry: entry.record.generation)
    assert [entry.record.generation for entry in chain] == [1, 2, 3]
    assert [entry.record.supersedes for entry in chain] == [(), (chain[0].id,), (chain[1].id,)]
    assert values_of(box.view())["a"] == 0.8


def promotion(arm, hour, *earlier):
    at, run = datetime(2025, 1, 1, hour, tzinfo=UTC), blake3(arm.encode()).hexdigest()
    record = Ledger("g", earlier).succeeding(Promotion(goal="g", at=at, arm=arm, run=run))
    return draft(record, "data/choices/g")


def test_the_current_record_is_the_one_that_nothing_supersedes():
    first = promotion("a", 9)
    second = promotion("b", 5, first)
    third = promotion("c", 1, first, second)
    for present in ([first, second, third], [third, first], [third]):
        ledger = Ledger("g", present)
        assert (ledger.rivals(BASELINE), ledger.diverged(BASELINE)) == ([third], [])


def test_rivals_are_ranked_by_generation_then_time_until_one_is_kept():
    first, late, early = promotion("a", 1), promotion("b", 9), promotion("c", 8)
    second = promotion("d", 2, first)
    merged = Ledger("g", [first, early, late, second])
    assert merged.diverged(BASELINE) == [second, late, early]

    kept = draft(merged.succeeding(Resolution(goal="g", keep=early.id), BASELINE), "data/choices/g")
    assert merged.including([kept]).rivals(BASELINE) == [early]
    following = promotion("e", 0, *merged.entries, kept)
    assert merged.including([kept, following]).rivals(BASELINE) == [following]
