import sys

import pytest
from arms import python_arm
from model_server import embeds
from sandbox import codes

from evh.project.endpoints import Embeddings
from evh.providers import embeddings

BY_FILE = "def run(item, config):\n    return open('says').read() if item.id == 'i0' else 'yes'"


@pytest.fixture
def drifted(box, server):
    python_arm(box, BY_FILE, 2, f'[embeddings]\nmodel = "e"\nbase_url = "{server.url}"')
    box.edit("data/datasets/g.jsonl", '"q0", "expected": "yes"', '"q0", "expected": "aaa"')
    server.answer = embeds
    box.write("says", "aaa")
    box.evh("run")
    box.write("says", "aaabbbb")
    return box


def test_replay_reports_each_items_drift_and_is_never_read(drifted):
    before = drifted.view()
    reply = drifted.json("replay", "--arm", "a")
    moved, same = reply["items"]
    assert (moved["equal"], moved["cosine"], moved["scores"]) == (
        False,
        0.6,
        {"correct": {"before": 1, "after": 0}},
    )
    assert (same["equal"], same["scores"]) == (True, {})
    assert reply["drift"] == pytest.approx(0.2)
    assert reply["written"][0].startswith("data/runs-replay/")
    assert drifted.view() == before


@pytest.mark.sweep
@pytest.mark.parametrize(("most", "code"), [(0.1, 1), (0.3, 0)])
def test_max_drift_sets_the_exit_code(drifted, most, code):
    assert "Drift: 0.200" in drifted.evh("replay", "--arm", "a", "--max-drift", most, code=code).out


def test_a_failed_call_is_never_within_the_drift(drifted):
    (drifted.root / "says").unlink()
    assert (
        drifted.json("replay", "--arm", "a", "--max-drift", 1, code=2)["items"][0]["equal"] is None
    )


def test_replay_feeds_the_stored_redacted_input(box):
    python_arm(box, "def run(item, config):\n    return len(item.input)", 1)
    box.edit("data/datasets/g.jsonl", "q0", "sk-proj-" + "Zq3x" * 10)
    box.write("scorers/g.py", "def score(item, output):\n    return {'correct': output}")
    box.evh("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "fastembed", None)
        embeddings._local.cache_clear()
        reply = box.json("replay", "--arm", "a")
    (item,) = reply["items"]
    assert item["scores"]["correct"] == {"before": 48, "after": len("[REDACTED]")}
    assert (item["cosine"], item["gap"]["code"]) == (None, "no_embeddings")
    assert codes(reply["notes"]) == ["no-cosine"]


@pytest.mark.slow
def test_the_local_model_knows_a_paraphrase():
    try:
        cosine = embeddings.cosine_from(Embeddings())
    except embeddings.EvhError as error:
        pytest.skip(str(error))
    alike = cosine("The cat sat on the mat.", "A cat was sitting on the rug.")
    assert alike > 0.6 > 0.2 > cosine("The cat sat on the mat.", "Interest rates rose again.")
