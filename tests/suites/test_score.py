"""A suite's number, interval and test, against NumPy and SciPy."""

import random

import numpy as np
import pytest
from pytest import approx
from sandbox import arms_of, codes, needs_shared_data, values_of
from scipy import stats
from suite_project import BBH, PUBLISHED_RULE, bbh_rows, hits, part, scores, suite


def difference(box, a="a", b="b", goal="s"):
    return box.json("compare", a, b, "--goal", goal)["measures"][0]["test"]


def sign_flip(contributions, resamples=np.inf):
    moved = np.array([each for each in contributions if abs(each) > 1e-12])
    return stats.permutation_test(
        (moved,), np.sum, permutation_type="samples", n_resamples=resamples, random_state=1
    ).pvalue


@needs_shared_data
def test_the_four_bbh_tasks_give_the_known_figures_as_a_suite_and_as_one_goal(box):
    rows = list(bbh_rows())
    box.write("published.py", PUBLISHED_RULE)
    fields = ["--input", "question", "--expected", "target", "--scorer", "published.py"]
    fields += ["--output", "direct", "--output", "cot", "--meta", "task"]
    for task in BBH:
        box.import_rows(rows, "--goal", task, "--where", f"task={task}", *fields)
    box.import_rows(rows, "--goal", "one", *fields)
    box.edit("data/goals/one.toml", "[[axis]]", '[[axis]]\naverage_over = "task"')
    suite(box, *BBH)

    test = difference(box, "cot", "direct")
    assert (test["difference"], *test["ci"]) == approx((0.056, 0.018, 0.094), abs=5e-4)
    by_item = {}
    for row in box.json("export", "--goal", "s")["rows"]:
        by_item.setdefault((row["goal"], row["id"]), {})[row["arm"]] = row["correct"]
    sizes = {task: sum(row["task"] == task for row in rows) for task in BBH}
    each = [(x["cot"] - x["direct"]) / sizes[task] / 4 for (task, _), x in by_item.items()]
    assert test["p"] == approx(sign_flip(each, 40_000), abs=0.0015)
    assert test["p"] == approx(0.005, abs=0.001)

    alone = difference(box, "cot", "direct", "one")
    assert [alone["difference"], *alone["ci"], alone["p"]] == approx(
        [test["difference"], *test["ci"], test["p"]]
    )
    for arm, in_suite in arms_of(box.view(goal="s")).items():
        own = arms_of(box.view(goal="one"))[arm]["measures"]["correct"]
        score = in_suite["measures"]["score"]
        assert [score["value"], *score["ci"]] == approx([own["value"], *own["ci"]])


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(6))
def test_weights_gaps_repeats_and_groups_count_as_the_method_says(box, seed):
    draw = random.Random(seed)

    def passes(count, size, gap):
        found = [[round(draw.uniform(0.2, 0.8), 2) for _ in range(size)] for _ in range(count)]
        found[0][gap] = None  # With one pass the item is a gap; with more it has the others.
        return found

    given = {
        "x": {"a": passes(1, 5, 0), "b": passes(1, 5, 1)},
        "y": {"a": passes(3, 4, 0), "b": passes(2, 4, 2)},
        "z": {"a": passes(2, 6, 3), "b": passes(1, 6, 5)},
    }
    loose = "min_coverage = 0.5"
    part(box, "x", top=loose, **given["x"])
    part(box, "y", top=loose, axis='better = "lower"', **given["y"])
    grouped = 'average_over = "topic"\nweights = { p = 3 }'
    part(box, "z", top=loose, axis=grouped, topics="ppqqqq", **given["z"])
    suite(box, "x", "y", "z", x="weight = 2", z="weight = 5")

    def groups(arm):
        x, y, z = (np.ma.masked_invalid(np.array(given[p][arm], float)).mean(0) for p in "xyz")
        return [x, 1 - y, z[:2], z[2:]]

    weights = np.array([2, 1, 5 * 3 / 4, 5 / 4]) / 8
    expected = {arm: weights @ [each.mean() for each in groups(arm)] for arm in "ab"}
    assert values_of(box.view(goal="s")) == approx(expected)

    shared = [(a - b).compressed() for a, b in zip(groups("a"), groups("b"), strict=True)]
    centre = weights @ [d.mean() for d in shared]
    variances = weights**2 * [d.var(ddof=1) / len(d) for d in shared]
    df = variances.sum() ** 2 / (variances**2 / [len(d) - 1 for d in shared]).sum()
    test = difference(box)
    assert test["difference"] == approx(centre)
    assert test["ci"] == approx(stats.t.interval(0.95, df, centre, variances.sum() ** 0.5))
    each = np.concatenate([w * d / len(d) for w, d in zip(weights, shared, strict=True)])
    assert test["p"] == approx(sign_flip(each))


def test_a_parts_clusters_are_flipped_whole(box):
    a, b = [1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]
    part(box, "x", top='cluster = "topic"', topics="ppqqrrssttuu", a=a, b=b)
    part(box, "y", a=[1, 1, 1, 0], b=[0, 0, 1, 1])
    suite(box, "x", "y")
    clusters = (np.array(a) - b).reshape(6, 2).sum(1) / 12
    assert difference(box)["p"] == approx(sign_flip([*clusters, 1 / 4, 1 / 4, -1 / 4]))


def test_items_that_two_parts_share_are_evidence_only_once(box):
    for name in "xy":
        part(box, name, dataset="both", a=hits(15, 20), b=hits(10, 20))
    suite(box, "x", "y")
    assert difference(box)["p"] == approx(difference(box, goal="x")["p"]) == approx(2 / 32)


def test_parts_on_two_splits_of_one_dataset_are_independent(box):
    arms = {"a": hits(7, 10) * 2, "b": hits(4, 10) * 2}
    for name in "xy":
        where = f'where = {{ topic = "{name}" }}'
        part(box, name, dataset="both", top=where, topics="x" * 10 + "y" * 10, **arms)
    suite(box, "x", "y")
    assert (difference(box)["n"], difference(box)["p"]) == (20, approx(2 / 64))


def test_pass_hat_k_counts_beside_a_mean_of_repeats(box):
    part(box, "x", axis='aggregate = "pass^2"', a=[[1, 1, 0, 0], [1, 0, 1, 0]])
    part(box, "y", a=[[1, 1], [1, 0], [1, 0]])
    suite(box, "x", "y")
    score = box.view(goal="s")["arms"][0]["measures"]["score"]
    assert (score["value"], score["warnings"]) == (approx((1 / 4 + 2 / 3) / 2), [])


def test_an_arm_that_lacks_a_part_has_no_score_and_the_view_names_the_part(box):
    part(box, "x", a=hits(20), b=hits(40))
    part(box, "y", a=hits(10))
    suite(box, "x", "y")
    view = box.view(goal="s")
    b = arms_of(view)["b"]
    assert (view["decision"]["leader"], values_of(view)) == ("a", {"a": 0.375, "b": None})
    assert (b["eligible"], b["ruled_out"], b["rank"]) == (False, ["no run in y"], None)
    assert b["parts"]["x"]["value"] == 1 and "y" not in b["parts"]
    assert "no run in y" in box.evh("goals", "--goal", "s").out
    assert "none in y" in box.error("compare", "a", "b", "--goal", "s")["message"]


def test_a_parts_limit_holds_in_the_suite(box):
    part(box, "x", axis="limit = 0.5", a=hits(20), b=hits(19))
    part(box, "y", a=hits(10), b=hits(40))
    suite(box, "x", "y")
    view = box.view(goal="s")
    assert view["decision"]["leader"] == "a"
    assert [(c["measure"], c["within"]) for c in arms_of(view)["b"]["limits"]] == [
        ("x/correct", False)
    ]


def test_a_parts_gaps_reach_the_score_as_a_warning_and_as_bounds(box):
    part(box, "x", top="min_coverage = 0.5", a=[1, 1, 0, None], b=[1, 1, 1, 0])
    part(box, "y", a=[1, 0], b=[1, 0])
    suite(box, "x", "y")
    view = box.view(goal="s")
    score = arms_of(view)["a"]["measures"]["score"]
    assert [each["label"] for each in score["warnings"]] == ["1 gap in x"]
    assert (score["unscored"], score["bounds"]) == (1, approx([0.5, 0.625]))
    assert "1 gap in x" in box.evh("goals", "--goal", "s").out


def test_different_scales_are_refused_until_the_file_gives_one(box):
    part(box, "x", a=hits(20))
    part(box, "y", axis='better = "lower"', a=[2, 3, 4, 4])
    suite(box, "x", "y")
    error = box.error("goals", "--goal", "s")
    assert error["code"] == "different-scales" and "scale = [1, 10]" in error["fix"]
    assert codes(box.json("validate", code=1)["errors"]) == ["different-scales"]
    assert [view["goal"] for view in box.json("goals", code=2)["goals"]] == ["x", "y"]
    suite(box, "x", "y", y="scale = [1, 10]")
    assert values_of(box.view(goal="s")) == approx({"a": (0.5 + 0.75) / 2})
    suite(box, "x", "y", y="scale = [3, 10]")
    assert "runs from 2 to 4" in box.error("goals", "--goal", "s")["message"]


def test_ratings_on_one_scale_are_averaged_as_they_are_and_on_two_are_refused(box):
    part(box, "x", a=[2, 10])
    part(box, "y", a=[7, 9])
    suite(box, "x", "y")
    assert values_of(box.view(goal="s")) == {"a": 7}
    scores(box, "x", a=[2, 5])
    assert box.error("goals", "--goal", "s")["code"] == "different-scales"


@pytest.mark.parametrize("axis", ["corrected = true", 'aggregate = "median"'])
def test_a_part_that_decides_on_no_mean_of_items_is_refused(box, axis):
    part(box, "x", a=hits(20))
    part(box, "y", axis=axis, a=hits(20))
    suite(box, "x", "y")
    error = box.error("goals", "--goal", "s")
    assert error["code"] == "bad-suite" and "data/goals/y.toml" in error["fix"]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[[part]]\ngoal = "nope"', "no such goal"),
        ('[[part]]\ngoal = "s"', "itself"),
        ('[[part]]\ngoal = "x"\n[[part]]\ngoal = "x"', "2 times"),
        ('[[part]]\ngoal = "x"\nweight = 0', "delete its [[part]]"),
        ('[[part]]\ngoal = "x"\nweight = nan', "`weight`"),
        ('[[part]]\ngoal = "x"\nscale = [10, 1]', "lowest score"),
        ('dataset = "x"\n[[part]]\ngoal = "x"', "no `dataset` of its own"),
        ('[part]\ngoal = "x"', "part"),
        ("part = []", "part"),
    ],
)
def test_a_faulty_suite_file_is_refused_with_its_cause(box, text, said):
    part(box, "x", a=hits(2, 4))
    box.write("data/goals/s.toml", text)
    message = box.error("goals", "--goal", "s")["message"]
    assert said in message and "data/goals/s.toml" in message
