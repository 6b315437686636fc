"""builtin:tool_calls and builtin:retrieval."""

import json
import random

import pytest
from sandbox import values_of

from evh import Item, Unscored, graders
from evh.graders.context import Context, activated

A, B = {"name": "a", "arguments": {"x": 1, "y": [2]}}, {"name": "b", "kwargs": {}}


def graded(grader, expected, output, **options):
    context = Context(reasons=[])
    with activated(context):
        value = grader(Item("i", "q", expected), output, **options)
    return value.code if isinstance(value, Unscored) else value, context.take_reason()


@pytest.mark.parametrize(
    ("expected", "made", "results"),
    [
        ([A, B], [A, B], (True, True, True)),
        ([A, B], [B, A], (True, False, False)),
        ([A, B], [A, A, B], (True, True, False)),
        ([A, A], [A, B], (False, False, False)),
        (["a", A], [A, A | {"arguments": {}}], (True, False, False)),
        ([A], [{"function": {"name": "a", "arguments": '{"y":[2.0],"x":1}'}}], (True,) * 3),
        ([A], [A | {"arguments": {"x": True, "y": [2]}}], (False,) * 3),
        ([A], [A | {"arguments": '{"x": 1, "y'}], (False,) * 3),
        ([B], [{"name": "b", "args": {"z": 1}}], (False,) * 3),
        (json.dumps([A]), [A], (True,) * 3),
        ([], [], ("no_expected", "no_expected", True)),
        ([], [A], ("no_expected", "no_expected", False)),
        (None, [], ("no_expected",) * 3),
        ([{"name": "a", "parameters": {"x": 9}}], [A], ("bad_expected",) * 3),
        ([A], [A | {"arguments": {"x": "[REDACTED]", "y": [2]}}], ("redacted_label",) * 3),
        ([A], [A | {"arguments": {"x": "[REDACTED]", "y": [3]}}], (False,) * 3),
        ("It will rain", [A], ("bad_expected",) * 3),
    ],
)
def test_calls_in_each_order(expected, made, results):
    output = {"content": "", "tool_calls": made}
    orders = ("any", "in_order", "exact")
    assert (
        tuple(graded(graders.tool_calls, expected, output, order=o)[0] for o in orders) == results
    )


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        ([A], "b was not called"),
        ([B, {"name": "a", "args": {"x": 2}}], 'a was called with x = 2 (expected {"x": 1}), no y'),
        ([B, A], "out of order: b was not called after a"),
        ([A, B, {"name": "c"}], "called more than expected: c"),
    ],
)
def test_the_reason_names_the_call(made, reason):
    assert graded(graders.tool_calls, [A, B], made, order="exact") == (False, reason)


def test_text_with_no_transcript_does_not_show_that_no_call_was_made():
    assert graded(graders.tool_calls, [], "Done.", order="exact")[0] == "no_messages"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("tool_calls", 'order = "strict"', '"in_order" or "exact"'),
        ("tool_calls", "names = true", "it takes order, arguments"),
        ("retrieval", "k = 0", "from 1 up"),
    ],
)
def test_a_wrong_option_is_refused(box, name, options, said):
    box.goal(1)
    box.answer("a", [[]])
    box.edit(
        "data/goals/g.toml", '"scorers/g.py"', f'"builtin:{name}"\nscorer_options = {{{options}}}'
    )
    assert said in box.error("rescore")["message"]


@pytest.mark.parametrize("k", [1, 3, 10])
def test_retrieval_agrees_with_trec_eval(k):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    names = {
        "recall": "recall",
        "precision": "P",
        "average_precision": "map_cut",
        "ndcg": "ndcg_cut",
    }
    draw, docs = random.Random(k), [f"d{n}" for n in range(15)]
    for _ in range(200):
        grades = {doc: draw.randint(0, 3) for doc in draw.sample(docs, draw.randint(1, 8))}
        grades[draw.choice(docs)] = 1
        ranked = draw.choices(docs, k=draw.randint(1, 14))
        in_order = {doc: -float(rank) for rank, doc in enumerate(dict.fromkeys(ranked))}
        tied = {doc: float(draw.randint(0, 2)) for doc in ranked}
        oracle = pytrec_eval.RelevanceEvaluator(
            {"q": grades}, {"recip_rank", *(f"{name}.{k}" for name in names.values())}
        )
        for output, run in ((ranked, in_order), (tied, tied)):
            found = oracle.evaluate({"q": run})["q"]
            wanted = {ours: found[f"{theirs}_{k}"] for ours, theirs in names.items()}
            wanted["reciprocal_rank"] = found["recip_rank"] * (found["recip_rank"] >= 1 / k)
            assert graded(graders.retrieval, grades, output, k=k)[0] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("expected", "output", "recall"),
    [
        ([7, "8"], ["7", 7, {"doc_id": 8}], 1),
        ('["a", "b"]', '["b"]', 0.5),
        ([{"id": "a", "grade": 0}, {"id": "b", "grade": 2}], [["a", 0.9]], 0),
        ("a", ["a"], 1),
        (["a"], [], 0),
        ("a,b", ["a"], "bad_expected"),
        ({"a": "high"}, ["a"], "bad_expected"),
        ({"a": 0}, ["a"], "no_expected"),
        ([], ["a"], "no_expected"),
    ],
)
def test_the_shapes_of_ids(expected, output, recall):
    assert graded(graders.retrieval, expected, output, k=2, measure="recall")[0] == recall


def test_an_output_that_is_no_ranking_is_wrong_and_flagged(box):
    box.goal(2, '[[axis]]\nmeasure = "recall"\n')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:retrieval")
    box.answer("a", [["no", "yes"], "I found nothing."])
    assert values_of(box.view()) == {"a": 0.5}
    assert [each["id"] for each in box.json("show", "--gaps")["items"]] == ["i1"]
    assert box.json("show", "a", "--wrong")["total"] == 1
    assert box.json("show", "a", "--wrong", "--measure", "ndcg")["total"] == 2
    assert "ndcg" in box.error("show", "a", "--wrong", "--measure", "ndgc")["fix"]


ASKED = [{"role": "user", "content": "My key is k"}, {"role": "assistant", "tool_calls": [A]}]


@pytest.mark.parametrize("given", [ASKED, {"history": ASKED}, json.dumps(ASKED)])
def test_calls_that_came_with_the_input_are_not_the_agents(given):
    item, redacted = Item("i", given, ["a"]), {"name": "a", "arguments": {"x": "[REDACTED]"}}
    done = {"role": "assistant", "content": "Done."}
    assert graders.tool_calls(item, "", ASKED) is False
    assert (
        graders.tool_calls(item, "", [ASKED[0], done | {"tool_calls": [redacted]}, done]) is False
    )
    assert graders.tool_calls(item, "", [*ASKED, ASKED[1]]) is True
    assert graders.tool_calls(item, "", [ASKED[1]]) is True


def test_a_reason_does_not_store_an_expected_secret(box):
    box.goal(1, '[[axis]]\nmeasure = "score"\n')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:tool_calls")
    wanted = {"name": "login", "args": {"user": "ann", "password": "hunter2hunter2"}}
    box.write_rows("data/datasets/g.jsonl", [{"id": "i0", "input": "q", "expected": [wanted]}])
    made = {"name": "login", "args": {"user": "bob", "password": ""}}
    chat = [{"role": "assistant", "tool_calls": [made]}]
    box.import_rows([{"id": "i0", "a": chat}], "--goal", "g", "--messages", "a=a")
    (why,) = (row["why.score"] for row in box.json("export")["rows"])
    assert "ann" in why
    assert "hunter2" not in why


def test_an_unreadable_ranking_says_what_was_wanted():
    assert "answer_field" in graded(graders.retrieval, ["x"], {"docs": ["x"]})[1]
