import pytest
from arms import rows
from sandbox import codes, values_of

from evh.project.goldens import MAX_GOLDEN_BYTES


def dataset(box, order, **paths):
    items = (
        {
            "id": f"i{n}",
            "input": f"q{n}",
            "golden_output_path": paths.get(f"i{n}", f"gold/{n}.json"),
        }
        for n in order
    )
    box.write_rows("data/datasets/g.jsonl", items)


@pytest.fixture
def golden(box):
    box.write("data/goals/g.toml", 'dataset = "g"\nscorer = "builtin:exact"')
    for n in range(3):
        box.write(
            f"data/datasets/gold/{n}.json",
            f'{{"took": 3, "final_output": {{"z": null, "n": {n}, "a": [1.0]}}}}',
        )
    dataset(box, range(3))
    box.answer("a", [{"a": [1], "n": n, "y": None} for n in (0, 1, 7)], "--commit")
    return box


def scores(box):
    return {item: row.get("measures", {}).get("score") for item, row in rows(box, "scores").items()}


def test_goldens_and_outputs_are_serialised_alike_and_committed(golden):
    assert scores(golden) == {"i0": 1, "i1": 1, "i2": 0}
    assert golden.json("show", "--item", "i0")["items"][0]["expected"] == '{"a":[1],"n":0}'
    assert golden.view("--at", "HEAD")["notes"] == []


def test_a_reordered_or_shrunken_dataset_lends_no_item_anothers_golden(golden):
    dataset(golden, [2, 1, 0])
    assert golden.json("rescore")["written"] == []
    dataset(golden, [2, 1])
    golden.evh("rescore")
    assert scores(golden) == {"i1": 1, "i2": 0}


def test_a_rescore_without_its_item_is_a_gap(golden):
    golden.edit("data/datasets/g.jsonl", "q1", "another question")
    golden.evh("rescore")
    assert golden.view()["arms"][0]["gaps"] == {"rehydration_error": 1}


def test_an_edited_golden_is_a_changed_reference(golden):
    golden.edit("data/datasets/gold/2.json", '"took": 3', '"took": 4')
    assert golden.view()["arms"][0]["stale"] == []
    golden.edit("data/datasets/gold/2.json", '"n": 2', '"n": 7')
    assert golden.view()["arms"][0]["stale"] == ["labels"]
    golden.evh("rescore")
    assert values_of(golden.view()) == {"a": 1}


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("gold/absent.json", "does not exist"),
        ("../../evh.toml", "lies outside"),
        ("gold/link.txt", "lies outside"),
        ("/gold/0.json", "lies outside"),
        ("gold/large.txt", "is over 4 MiB"),
        ("gold/broken.json", "JSON"),
        ("gold/null.json", "is empty"),
        ("gold/latin.txt", "not UTF-8"),
    ],
)
def test_a_golden_that_cannot_be_used_is_a_visible_gap(golden, path, cause):
    folder = golden.root / "data/datasets/gold"
    (folder / "link.txt").symlink_to("../../../evh.toml")
    (folder / "large.txt").write_bytes(b"x" * (MAX_GOLDEN_BYTES + 1))
    (folder / "broken.json").write_text("{")
    (folder / "null.json").write_text('{"final_output": null}')
    (folder / "latin.txt").write_bytes(b"caf\xe9")
    dataset(golden, range(3), i0=path)
    assert "unresolved-golden" in codes(golden.json("rescore")["notes"])
    row = rows(golden, "scores")["i0"]
    assert row["gap"]["code"] == "golden_output_error"
    assert cause in row["diagnostics"]["golden_output_error"]
    assert row["diagnostics"]["expected_text_present"] is False
    assert "unresolved-golden" in codes(golden.view()["notes"])


def test_a_text_golden_may_lie_in_a_further_root_as_windows_saves_it(golden):
    golden.write("evh.toml", 'dataset_roots = ["fixtures"]')
    golden.write("fixtures/a.txt", "").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    dataset(golden, [0], i0="..\\..\\fixtures\\a.txt")
    golden.answer("b", ["one\ntwo"])
    assert values_of(golden.view())["b"] == 1


def test_a_scorer_that_ignores_the_lost_golden_is_flagged_and_cannot_pass_a_gate(golden):
    golden.write("s.py", "def score(item, output):\n    return output == item.golden_output_text")
    golden.write("data/goals/g.toml", 'dataset = "g"\nscorer = "s.py"')
    dataset(golden, range(3), i0="absent")
    golden.evh("rescore")
    golden.evh("promote", "--arm", "a")
    assert golden.view()["arms"][0]["flags"] == {"golden_output_error": 1}
    assert codes(golden.json("gate", "--arm", "a", code=2)["checks"][0]["refusals"]) == [
        "unresolved-golden"
    ]
