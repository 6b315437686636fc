"""`compare --by`: the paired test in each slice, corrected for their number."""

import pytest
from sandbox import right
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests
from stories import CORRECT

TOPICS = ["billing"] * 60 + ["refunds"] * 20 + ["a|b <i>"] * 18 + [None] * 2


def support(box, axis=CORRECT):
    """`new` gains 30 on billing, loses 10 on refunds and gains 6 on the third topic."""
    box.goal(100, axis)
    box.write_rows(
        "data/datasets/g.jsonl",
        (
            {"id": f"i{n}", "input": n, "expected": "yes", "topic": topic, "even": n % 2 == 0}
            for n, topic in enumerate(TOPICS)
        ),
    )
    box.answer("old", right(20, 60) + right(20, 20) + right(6, 20))
    box.answer("new", right(50, 60) + right(10, 20) + right(12, 20))
    return box


def test_each_slice_has_its_paired_test_and_holms_p(box):
    slices = support(box).json("compare", "new", "old", "--by", "topic")["slices"]
    assert [(each["value"], each["items"]) for each in slices] == [
        *(("a|b <i>", 18), ("billing", 60), ("refunds", 20), (None, 2))
    ]
    tests = [each["test"] for each in slices]
    assert [test["difference"] for test in tests] == pytest.approx([1 / 3, 0.5, -0.5, 0])
    ps = [*(binomtest(0, n).pvalue for n in (6, 30, 10)), 1]
    assert [test["p"] for test in tests] == pytest.approx(ps)
    assert [test["p_holm"] for test in tests] == pytest.approx(multipletests(ps, method="holm")[1])


def test_better_overall_and_worse_on_refunds_is_said(box):
    said = " ".join(support(box).evh("compare", "new", "old", "--by", "topic").out.split())
    assert "new is better on correct" in said
    assert "new is better where topic = billing; old is better where topic = refunds." in said
    comment = box.evh("compare", "new", "old", "--by", "topic", "--format", "markdown").out
    assert "| refunds" in comment.replace("**", "") and "a|b <i>" not in comment


def test_lower_can_be_better(box):
    said = support(box, CORRECT + 'better = "lower"\n').evh(
        "compare", "new", "old", "--by", "topic"
    )
    assert "new is better where topic = refunds" in said.out


def test_several_fields_are_corrected_together(box):
    slices = support(box).json("compare", "new", "old", "--by", "topic", "--by", "even")["slices"]
    ps = [each["test"]["p"] for each in slices]
    assert len(ps) == 6
    corrected = [each["test"]["p_holm"] for each in slices]
    assert corrected == pytest.approx(multipletests(ps, method="holm")[1])


def test_a_slice_with_no_shared_item_is_not_tested(box):
    support(box).answer("part", right(50, 60))
    slices = box.json("compare", "part", "old", "--by", "topic")["slices"]
    assert [each["test"]["p_holm"] for each in slices] == [None, 2 * 0.5**30, None, None]


def test_an_unknown_field_is_refused(box):
    error = support(box).error("compare", "new", "old", "--by", "topik")
    assert (error["code"], error["fix"]) == ("unknown-field", "did you mean 'topic'?")
