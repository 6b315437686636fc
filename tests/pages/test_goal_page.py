from math import hypot

import pytest
from sandbox import arms_of, right
from stories import LENIENT, ones, ready, two_arms

COSTED = """
[[axis]]
measure = "correct"

[[axis]]
measure = "cost_usd"
limit = 0.5
"""
ADAPTER = """
import evh

def run(item, config):
    if int(item.id[1:]) >= config.get("answers", 99):
        raise ValueError("upstream said no")
    said = "yes" if int(item.id[1:]) < config["right"] else "no"
    return evh.Output(said, cost_usd=config["cost"])
"""
ARMS = {
    "dear": "right = 40, cost = 0.9",
    "best": "right = 36, cost = 0.3",
    "close": "right = 34, cost = 0.1",
    "wasteful": "right = 20, cost = 0.4",
    "cheap": "right = 9, cost = 0.02",
    "flaky": "right = 40, cost = 0.2, answers = 30",
}


@pytest.fixture
def costed(box):
    arms = (f'[arms.{arm}]\nadapter = "a.py"\nconfig = {{ {c} }}\n' for arm, c in ARMS.items())
    box.goal(40, COSTED + "".join(arms))
    box.write("a.py", ADAPTER)
    box.spawn("run", "--retries", 0).communicate()
    box.evh("promote", "--arm", "wasteful")
    return box


def test_the_numbers_are_those_of_json(costed, report, visit):
    view, tab = costed.view(), visit(report() / "index.html")
    table = tab.table("table.numbers")
    assert list(table) == [arm["arm"] for arm in view["arms"]] == tab.texts(".tree .arm")
    drawn = dict(zip(table, tab.texts(".tree:not(.ruler) .value"), strict=True))
    for name, arm in arms_of(view).items():
        row, correct = table[name], arm["measures"]["correct"]
        interval = "{:.3f} to {:.3f}".format(*correct["ci"])
        assert drawn[name] == f"{correct['value']:.3f} {interval}"
        assert row["correct"].split()[0] == f"{correct['value']:.3f}"
        assert (row["95% interval"], row["n"]) == (interval, f"{correct['hits']}/{correct['n']}")
        assert row["cost_usd"].startswith(f"{arm['measures']['cost_usd']['value']:.3f}")
        assert row["scorer"] == arm["scorer"][:12]
    against = arms_of(view)["close"]["vs_leader"]
    assert (against["wins"], against["losses"], against["p_holm"]) == (0, 2, 0.5)
    assert (table["close"]["won\u2013lost"], table["close"]["p"]) == ("0\u20132", "0.5")
    assert (table["best"]["coverage"], table["flaky"]["coverage"]) == ("100%", "75% (10 gaps)")


def test_it_leads_with_the_decision_and_marks_each_standing(costed, report, visit):
    tab = visit(report() / "index.html")
    assert tab.text(".headline") == "best leads on correct, with 0.900 over 40 items."
    assert tab.text(".pill") == "Not separated"
    assert tab.texts(".tree .name") == [
        "best leader",
        "close contender",
        "wasteful baseline",
        "cheap",
        "dear outside limit cost_usd",
        "flaky low coverage",
    ]
    limits = tab.text(".limits")
    assert "cost_usd: at most 0.5." in limits
    assert "dear: cost_usd is over its limit of 0.5" in limits


def test_the_forest_puts_each_mark_where_its_ruler_says(costed, report, visit):
    tab = visit(report() / "index.html")
    ticks = {at: tab.centre(f".ruler text:text-is('{at}')")[0] for at in (0.2, 1)}
    for arm, value in {"best": 0.9, "wasteful": 0.5, "cheap": 0.225}.items():
        x, _ = tab.centre(f".tree:has(.arm:text-is('{arm}')) .mark > :last-child")
        assert x == pytest.approx(ticks[0.2] + (ticks[1] - ticks[0.2]) * (value - 0.2) / 0.8, abs=1)


def test_the_frontier_has_the_arms_that_none_beats_on_both(costed, report, visit):
    tab = visit(report() / "index.html")
    assert tab.text(".on-frontier") == "cheap, close, best, dear"
    assert "too few values: 1 arm" in tab.text(".trade-off .sub")
    (x, y), (dear_x, dear_y) = (
        tab.centre(f".trade-off .mark:has(title:has-text('{arm}:')) > :last-child")
        for arm in ("cheap", "dear")
    )
    assert x < dear_x and y > dear_y


def test_a_heading_sorts_and_empty_cells_stay_last(costed, report, visit):
    tab = visit(report() / "index.html")

    def sorted_by(column):
        tab.click(f"table.numbers thead button:text-is('{column}')")
        return list(tab.table("table.numbers"))

    by_cost = ["cheap", "close", "flaky", "best", "wasteful", "dear"]
    assert sorted_by("cost_usd") == by_cost
    assert sorted_by("cost_usd") == by_cost[::-1]
    assert sorted_by("arm") == sorted(ARMS)
    assert sorted_by("p")[:3] == ["cheap", "wasteful", "close"]
    assert sorted_by("p")[:3] == ["close", "wasteful", "cheap"]


def test_low_coverage_is_beside_the_number_and_leads_to_the_items(costed, report, visit):
    tab = visit(report() / "index.html")
    alerts = tab.text(".tree:has(.alerts)")
    assert alerts.startswith("flaky")
    assert "low coverage: correct on 30 of 40 items" in alerts
    assert "adapter error on 10 items: ValueError: upstream said no" in alerts
    tab.click(".alerts a")
    assert tab.listed() == [f"i{n}" for n in range(30, 40)]
    assert "upstream said no" in tab.texts(".answer")[0]


def test_mixed_scorers_are_named_on_each_arm(box, report, visit):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.answer("c", right(9, 10))
    tab = visit(report() / "index.html")
    assert tab.text(".pill") == "Provisional"
    assert "mixed-scorers" in tab.text(".findings")
    for arm, alerts in zip(box.view()["arms"], tab.texts(".tree .alerts"), strict=True):
        assert f"mixed scorers: {arm['scorer'][:12]}" in alerts
        assert ("stale scorer" in alerts) == (arm["arm"] != "c")


def test_a_changed_input_is_a_rehydration_error(box, report, visit):
    two_arms(box).edit("data/datasets/g.jsonl", '"q3"', '"another question"')
    box.evh("rescore")
    tab = visit(report() / "index.html")
    assert ["rehydration error on 1 item" in each for each in tab.texts(".alerts")] == [True] * 2


JUDGE = """
def judge(prompt):
    if "broken" in prompt:
        raise RuntimeError("the judge is down")
    return "no idea" if "vague" in prompt else "0.8"
"""


def test_a_skipped_judge_gives_its_reason_and_the_explorer_its_reply(box, report, visit):
    rows = ({"id": f"i{n}", "input": f"q{n}", "context": "Facts."} for n in range(4))
    box.write_rows("data/datasets/g.jsonl", rows)
    box.write("judge.py", JUDGE)
    goal = 'dataset = "g"\nscorer = "builtin:faithfulness"\n[judge]\nfunction = "judge.py"\n'
    box.write("data/goals/g.toml", goal)
    box.answer("a", ["fine", "broken one", "broken two", "vague"])
    box.spawn("judge").communicate()
    tab = visit(report() / "index.html")
    said = "judge skipped on 3 items: judge_error: RuntimeError: the judge is down (and 1 other"
    assert said in tab.text(".alerts")
    tab = visit(report() / "items.html", "#item=i0")
    assert tab.texts(".answer pre") == ["fine", "0.8"]
    assert tab.show("gap") == ["i1", "i2", "i3"]
    tab.click(".list a:has-text('i3')")
    assert tab.texts(".answer pre") == ["vague", "no idea"]
    assert "judge skipped: unparseable" in tab.text(".answer .alerts")


def test_an_unresolved_golden_names_the_file(box, report, visit):
    rows = ({"id": f"i{n}", "input": n, "golden_output_path": f"{n}.txt"} for n in range(2))
    box.write_rows("data/datasets/g.jsonl", rows)
    box.write("data/datasets/0.txt", "yes")
    box.write("data/goals/g.toml", 'dataset = "g"\nscorer = "builtin:exact"\n')
    box.answer("a", ["yes", "yes"])
    tab = visit(report() / "index.html")
    assert "1.txt" in tab.text(".alerts li:has-text('unresolved golden on 1 item')")
    assert visit(report() / "items.html").texts(".given pre") == ["0", "yes"]


@pytest.mark.parametrize(
    "values", [(0, 0), (7, 7), (-3e-9, 4e-9), (1e30, -1e30), (1e9 + 0.5, 1e9 + 0.75), (None, 1)]
)
def test_any_range_of_values_is_drawn_inside_its_chart(box, report, visit, values):
    scorer = "def score(item, output):\n    return {'correct': output[0], 'size': output[0]}\n"
    box.goal(3, '[[axis]]\nmeasure = "correct"\n[[axis]]\nmeasure = "size"\n', scorer)
    for arm, value in zip("ab", values, strict=True):
        box.answer(arm, [[value]] * 3)
    tab = visit(report() / "index.html")
    places = tab.page.locator("svg.mark[x]").evaluate_all(
        "marks => marks.flatMap(mark => [mark.getAttribute('x'), mark.getAttribute('y')])"
    )
    assert places and all(0 <= float(place[:-1]) <= 100 for place in places)
    ticks = tab.texts(".ruler text")
    assert len(ticks) == len(set(ticks)) >= 2


CROWD = {
    **{"large": (38, 0.012), "medium": (37, 0.00124), "flash": (37, 0.00116)},
    **{"chat": (36, 0.00131), "open-32b": (34, 0.0011), "open-70b": (33, 0.0014)},
    **{"open-27b": (32, 0.00095), "command": (31, 0.002), "small": (30, 0.0009)},
    **{"open-7b": (25, 0.0006), "open-8b": (22, 0.00055), "mini": (15, 0.0005)},
}
NAMES_AND_MARKS = """chart => {
  const box = (element) => element.getBoundingClientRect().toJSON();
  const shown = [...chart.querySelectorAll(".label")].filter((text) => box(text).width);
  return [
    shown.map((text) => [text.textContent, box(text), !!text.previousElementSibling]),
    [...chart.querySelectorAll(".canvas .mark")].map((mark) =>
      [mark.firstElementChild.textContent.split(":")[0], box(mark.lastElementChild)]),
  ];
}"""


@pytest.fixture
def crowd(box):
    axes = '[[axis]]\nmeasure = "correct"\nmargin = 0.2\n[[axis]]\nmeasure = "price"\n'
    arms = {arm: {"correct": ones(k, 40), "price": [c] * 40} for arm, (k, c) in CROWD.items()}
    return ready(box, f'{axes}better = "lower"\n', arms)


@pytest.mark.parametrize("width", [390, 700, 1280])
def test_the_cost_chart_names_the_recommended_arm_and_no_name_is_at_another_mark(
    crowd, report, visit, width
):
    tab = visit(report() / "index.html", width=width)
    names, marks = tab.page.locator(".trade-off").evaluate(NAMES_AND_MARKS)
    named = [name for name, _, _ in names]
    assert {crowd["decision"]["recommendation"], "large"} <= set(named) and len(named) >= 8

    def distance(text, mark):
        x, y = mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2
        return hypot(
            max(text["left"] - x, x - text["right"], 0), max(text["top"] - y, y - text["bottom"], 0)
        )

    for name, text, has_line in names:
        away = {arm: distance(text, mark) for arm, mark in marks}
        own = away.pop(name)
        assert min(away.values()) > (10 if has_line else own), name


def test_many_arms_have_ranks_their_costs_digits_and_a_filter(crowd, box, report, visit):
    tab = visit(report() / "index.html")
    table, lines = tab.table("table.numbers"), box.evh("goals").out.splitlines()
    for arm in crowd["arms"]:
        rank, price = "{} to {}".format(*arm["rank"]), CROWD[arm["arm"]][1]
        (line,) = (line for line in lines if line.startswith(arm["arm"] + "  "))
        assert table[arm["arm"]]["rank"] == rank and rank in line
        assert float(table[arm["arm"]]["price"]) == float(line.split()[-1]) == price
    for card, rows in ((".card:has(.numbers)", "tbody th"), (".card:has(.forest)", ".arm")):
        tab.page.locator(f"{card} .by-name input").fill("7 OPEN")
        assert tab.texts(f"{card} {rows}:visible") == ["open-70b", "open-27b", "open-7b"]
        assert tab.text(f"{card} [role=status]") == "3 of 12 arms"
