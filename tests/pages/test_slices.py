import pytest
from sandbox import codes, right
from scipy.stats import binomtest

from evh.analysis.slices import MOST_VALUES

PICKY = (
    "def score(item, output):\n    return {'correct': None if output == '?' else output == 'yes'}\n"
)


def with_meta(box, metas, **goal):
    box.goal(scorer=PICKY, **goal)
    rows = ({"id": f"i{n}", "input": f"q{n}", "meta": meta} for n, meta in enumerate(metas))
    box.write_rows("data/datasets/g.jsonl", rows)
    box.answer("a", ["yes"] * len(metas))
    return box


def sizes(box, field):
    return [(each["value"], each["items"]) for each in box.view("--by", field)["slices"]]


@pytest.fixture
def languages(box):
    """`a` is the better in English and `b` in German; the last item has no language."""
    metas = [{"lang": "en"}] * 4 + [{"lang": "de"}] * 3 + [{}]
    with_meta(box, metas, settings='min_coverage = 0.5\n[[axis]]\nmeasure = "correct"\n')
    box.answer("a", ["yes", "yes", "yes", "yes", "no", "no", "yes", "yes"])
    box.answer("b", ["yes", "no", "no", "no", "yes", "yes", "?", "yes"])
    return box


def test_each_slice_has_its_own_value_gaps_and_interval(languages):
    view = languages.view("--by", "lang")
    found = {
        (each["value"], arm["arm"]): arm["measures"]["correct"]
        for each in view["slices"]
        for arm in each["arms"]
    }
    assert {key: (m["hits"], m["n"], m["unscored"]) for key, m in found.items()} == {
        ("de", "a"): (1, 3, 0),
        ("de", "b"): (2, 2, 1),
        ("en", "a"): (4, 4, 0),
        ("en", "b"): (1, 4, 0),
        (None, "a"): (1, 1, 0),
        (None, "b"): (1, 1, 0),
    }
    assert found["de", "a"]["ci"] == pytest.approx(binomtest(1, 3).proportion_ci(method="wilson"))
    assert view | {"slices": []} == languages.view()


def test_the_terminal_has_a_table_for_each_value(languages):
    out = languages.evh("goals", "--by", "lang").out
    german = out[out.index("lang = de: 3 items") : out.index("lang = en: 4 items")]
    assert "b 1.000 (1 gap) 0.342 to 1.000 2/2 best here" in " ".join(german.split())
    assert "lang = (none): 1 item" in out


def test_the_page_splits_unasked_and_leads_to_the_items(languages, report, visit):
    tab = visit(report() / "index.html")
    assert tab.table(".slices table")["b"] == {
        "de 3 items": "1.000 2/2 \u2605 \u26a0\ufe0e 1 gap",
        "en 4 items": "0.250 1/4",
        "(none) 1 item": "1.000 1/1",
    }
    tab.click(".slices thead a")
    assert tab.listed() == ["i4", "i5", "i6"]


def test_values_of_every_kind(box):
    metas = [
        {"level": 10, "tags": ["x", "y", "x"], "from": {"team": "t-10"}, "hard": True},
        {"level": 9.0, "tags": ["y"], "from": {"team": "t-9"}, "hard": False},
        {"level": 9, "tags": [], "from": {"team": None}, "hard": False},
        {"level": -1, "tags": "x", "from": "", "hard": ""},
    ]
    with_meta(box, metas)
    assert sizes(box, "level") == [("-1", 1), ("9", 2), ("10", 1)]
    assert sizes(box, "tags") == [("x", 2), ("y", 2), (None, 1)]
    assert sizes(box, "from.team") == [("t-9", 1), ("t-10", 1), (None, 2)]
    assert sizes(box, "hard") == [("false", 2), ("true", 1), (None, 1)]


def test_a_slice_counts_only_the_items_that_a_measure_applies_to(box):
    with_meta(box, [{"kind": "x"}, {"kind": "x"}, {"kind": "y"}])
    box.write(
        "scorers/g.py", "def score(i, o):\n    return {'correct' if i.id == 'i0' else 'z': 1}\n"
    )
    box.evh("rescore")
    found = [each["arms"][0]["measures"]["correct"] for each in box.view("--by", "kind")["slices"]]
    assert [(m["value"], m["n"], m["unscored"]) for m in found] == [(1, 1, 0), (None, 0, 0)]


def test_a_secret_in_meta_reaches_no_slice_and_no_page(box, report):
    secret = "sk-" + "a1B2" * 10
    with_meta(box, [{"key": secret}, {"key": "none"}] * 2)
    assert sizes(box, "key") == [("[REDACTED]", 2), ("none", 2)]
    assert not any(secret.encode() in page.read_bytes() for page in report().iterdir())


def test_a_field_that_splits_nothing_is_refused(languages):
    for command in (["goals"], ["report", "--out", "pages"]):
        error = languages.error(*command, "--by", "lang", "--by", "lnag")
        assert (error["code"], error["fix"]) == ("unknown-field", "did you mean 'lang'?")
    assert languages.files("pages/**/*") == {}


def test_a_field_that_only_some_goals_have_is_a_note(languages):
    languages.goal(name="plain")
    languages.answer("a", ["yes"] * 10, goal="plain")
    sliced, plain = languages.json("goals", "--by", "lang")["goals"]
    assert (len(sliced["slices"]), plain["slices"]) == (3, [])
    assert "unknown-field" in codes(plain["notes"])


def test_a_field_with_too_many_values_is_refused(box):
    with_meta(box, [{"n": n, "most": min(n, MOST_VALUES - 1)} for n in range(MOST_VALUES + 50)])
    assert box.error("goals", "--by", "n")["code"] == "too-many-slices"
    assert sizes(box, "most")[-2:] == [(str(MOST_VALUES - 2), 1), (str(MOST_VALUES - 1), 51)]


@pytest.mark.sweep
@pytest.mark.parametrize(("rival", "best"), [(4, "steady"), (0, "patchy")])
def test_an_arm_scored_on_one_item_of_five_is_best_only_if_no_gap_could_undo_it(box, rival, best):
    metas = [{"kind": "rare"}] * 5 + [{"kind": "common"}] * 95
    with_meta(box, metas).evh("retire", "--arm", "a", "--why", "Unused")
    box.answer("patchy", ["yes"] + ["?"] * 4 + right(50, 95))
    box.answer("steady", right(rival, 5) + right(50, 95))
    rare = box.evh("goals", "--by", "kind").out.partition("kind = rare")[2]
    assert [line.split()[0] for line in rare.splitlines() if "best here" in line] == [best]
