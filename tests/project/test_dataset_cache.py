"""The cache of a large dataset changes no result."""

import random

import pytest
from sandbox import codes, right, values_of

from evh.records.ids import digest, digest_numbers

ITEMS = 5000


@pytest.fixture
def cached(box):
    box.goal(ITEMS)
    box.answer("a", right(ITEMS // 2, ITEMS))
    box.view()
    (file,) = box.root.glob("data/.cache/*.items")
    return file


def test_an_edit_of_equal_length_is_seen(box, cached):
    assert box.json("rescore")["written"] == []
    box.edit("data/datasets/g.jsonl", '"q0", "expected": "yes"', '"q0", "expected": "YES"')
    assert codes(box.view()["notes"]) == ["stale"]
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 2499 / ITEMS}


@pytest.mark.sweep
@pytest.mark.parametrize(
    "damage", [lambda data: data.replace(b'"yes"', b'"YES"'), lambda data: data[:9], bytes.lower]
)
def test_a_damaged_cache_heals_itself(box, cached, damage):
    whole = cached.read_bytes()
    cached.write_bytes(damage(whole))
    assert box.json("rescore")["written"] == []
    assert cached.read_bytes() == whole


@pytest.mark.slow
def test_a_preview_writes_no_cache(box, cached):
    cached.unlink()
    box.evh("score-preview")
    assert not cached.exists()


def test_digests_taken_together_equal_those_taken_singly():
    chance = random.Random(0)
    values = ["a", "1.0", 1, 1.0, -0.0, 1.05, 1e16, 1e22, 1e-7, None, {"b": 2.0, "a": [3.0]}, ()]
    for _ in range(200):
        some = chance.choices(values, k=chance.randint(0, 3))
        assert list(digest_numbers(some)) == [int(digest(value), 16) for value in some]
