"""The pages about a change: a round, a preview and a diff."""

import os

import pytest
from sandbox import right
from stories import LENIENT

WITH_SIZE = "def score(item, output):\n    return {'correct': output == item.expected, 'size': 1}\n"


@pytest.fixture
def upset(box):
    """`steady` leads by 6 to 3, until a lenient scorer gives `shouty` 9."""
    box.goal()
    box.answer("steady", right(6, 10))
    box.answer("shouty", ["yes"] * 3 + ["YES"] * 6 + ["no"])
    return box


@pytest.fixture
def two_rounds(upset):
    upset.evh("round-open", "--adopt", "--change", "The first two")
    upset.evh("round-close", "--conclusion", "steady ships")
    upset.write("scorers/g.py", LENIENT)
    upset.evh("round-open", "--from", "r1", "--keep", "all", "--scoring", "Case does not matter")
    upset.answer("new", right(10, 10))
    return upset


def test_a_closed_round_shows_its_conclusion_beside_todays_reading(two_rounds, report, visit):
    first, second = two_rounds.json("rounds")["rounds"]
    tab = visit(report() / "round-r1.html")
    then, now = tab.text(".concluded"), tab.text(".read-now")
    assert first["concluded"]["scorers"][0][:12] in then
    assert "Leadersteady" in then and "steady ships" in then
    assert f"With {second['scorer'][:12]}; 2 of 2 arms from a re-score." in now
    assert "Leadershouty" in now and "The decision has changed" in now


def test_a_round_shows_its_arms_and_the_slope_of_its_scoring_change(two_rounds, report, visit):
    tab = visit(report() / "round-r2.html")
    assert tab.texts(".changes h3") == ["1 own arm", "2 carried arms"]
    assert tab.texts(".changes .chips li") == ["new", "shouty", "steady"]
    assert "Case does not matter" in tab.text(".changes")
    shifts = tab.table(".scoring table")
    assert {arm: (row["before"], row["after"]) for arm, row in shifts.items()} == {
        "shouty": ("0.300", "0.900"),
        "steady": ("0.600", "0.600"),
    }
    assert tab.texts(".slope .lines span.better") == ["0.300", "0.900 shouty better"]
    start, end = (tab.centre(f".slope g.better circle >> nth={n}")[1] for n in (0, 1))
    level = tab.centre(".slope g.same circle >> nth=0")[1]
    assert start > end and level == pytest.approx((start + end) / 2, abs=1)


def test_the_goal_page_has_the_rounds_and_every_link_leads_somewhere(two_rounds, report, visit):
    folder = report()
    tab = visit(folder / "index.html")
    assert tab.texts(".steps li") == ["r1 0.900 shouty", "r2 1.000 new"]
    second, first = tab.texts(".timeline > li")
    assert "Case does not matter" in second and "steady ships" in first
    for path in folder.parent.rglob("*.html"):
        tab = visit(path, width=390, scheme="dark")
        links = tab.page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        assert all(
            (path.parent / (link.partition("#")[0] or path.name)).is_file() for link in links
        )
        assert tab.fits(), path
    assert visit(folder / "round-r1-items.html").texts(".answer h3") == ["shouty", "steady"]


def test_a_preview_page_has_the_flipped_items_and_stores_nothing(upset, visit, tmp_path):
    upset.write("scorers/g.py", LENIENT)
    untouched, path = upset.files(), tmp_path / "new" / "preview.html"
    reply = upset.json("score-preview", "--html", path)
    assert upset.files() == untouched
    tab = visit(path)
    assert tab.table("table.moves")["shouty"] == {
        "before": "0.300 3/10",
        "after": "0.900 9/10",
        "change": "+0.600 better",
        "items better": "6",
        "worse": "0",
    }
    assert "The decision changes" in tab.text(".decisions")
    assert tab.listed() == [flip["id"] for flip in reply["changed"]["shouty"]]
    assert tab.text(".earlier").endswith("correct = 0")


def test_a_preview_never_overwrites_another_file(upset):
    assert upset.error("score-preview", "--html", "scorers/g.py")["code"] == "file-exists"
    assert "def score" in (upset.root / "scorers/g.py").read_text()


def test_a_diff_page_tells_why_each_number_moved(upset, visit, tmp_path):
    for name in ("other", "gone", "still"):
        upset.goal(name=name)
        upset.answer("x", right(5, 10), goal=name)
    base = upset.commit()
    upset.write("scorers/g.py", LENIENT)
    upset.evh("rescore", "--goal", "g")
    upset.answer("x", ["nein \u00e4\u4e2d", "no", *right(3, 8)], goal="other")
    (upset.root / "data/goals/gone.toml").unlink()
    upset.goal(name="young")
    upset.answer("y", right(1, 10), goal="young")
    in_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    page, _ = upset.spawn("diff", base, "--format", "html", env=in_ascii, text=False).communicate()
    (tmp_path / "diff.html").write_bytes(page)

    tab = visit(tmp_path / "diff.html")
    assert tab.texts("h2:has(.tag)") == ["g changed", "gone removed", "other changed", "young new"]
    assert "No result of still has changed." in tab.text("main > .sub")
    shouty, x = (tab.table(f"table.moves:has-text('{a}')") for a in ("shouty", "-0.200"))
    assert (shouty["shouty"]["= scoring"], shouty["shouty"]["+ outputs"]) == ("+0.600", "0")
    assert (x["x"]["= scoring"], x["x"]["+ outputs"], x["x"]["worse"]) == ("0", "-0.200", "2")
    assert tab.text("[data-goal=other] .output") == "nein \u00e4\u4e2d"
    assert "output before: yes" in tab.texts("[data-goal=other] .earlier")
    tab.click("[data-goal=other] .list a:has-text('i1')")
    assert tab.texts(".detail h2") == ["i3", "i1"]


@pytest.fixture
def weak(box):
    """One arm, with 15 of 40 right."""
    box.goal(40, scorer=WITH_SIZE)
    box.answer("a", right(15, 40))
    box.evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "Weak")
    box.commit()
    return box


def test_losing_answers_is_not_called_better(weak, visit, tmp_path):
    weak.answer("a", right(15, 16) + [None] * 24)
    (tmp_path / "diff.html").write_text(weak.evh("diff", "HEAD", "--format", "html").out)
    tab = visit(tmp_path / "diff.html")
    said = "24 no longer scored, 0 on the 16 in common"
    assert tab.table("table.moves")["a"]["change"] == f"+0.562 unclear \u26a0\ufe0e {said}"
    assert tab.texts(".moves .better, .slope .better") == []
    assert f"+0.562 ({said})" in weak.evh("diff", "HEAD", "--format", "markdown").out


@pytest.mark.parametrize(
    ("dropping", "in_commit"),
    [
        ("'correct': output == 'yes' or None", "25 gaps"),
        ("**({'correct': 1} if output == 'yes' else {})", "25 no longer scored"),
    ],
)
def test_a_scorer_that_drops_wrong_answers_is_not_called_better(
    weak, report, visit, tmp_path, dropping, in_commit
):
    weak.edit("scorers/g.py", "'correct': output == item.expected", dropping)
    preview = weak.json("score-preview", "--html", tmp_path / "preview.html")
    assert preview["movements"]["a"]["direction"] == "unclear"
    assert "now unscored" in weak.evh("score-preview").out
    said = "25 no longer scored, 0 on the 15 in common"
    opened = weak.evh("round-open", "--from", "r1", "--scoring", "Lenient", "--commit")
    assert f"+0.625 ({said})" in opened.out
    assert f"1.000 ({in_commit})" in weak.git("log", "-1", "--format=%B")
    for path in (tmp_path / "preview.html", report() / "round-r2.html"):
        tab = visit(path)
        assert tab.texts(".better") == []
        assert said in tab.text(".slope .footnotes")


def test_a_tenfold_cost_shows_though_it_is_no_axis(box, visit, tmp_path):
    adapter = "import evh\ndef run(item, config): return evh.Output('yes', cost_usd=config['c'])\n"
    box.write("a.py", adapter)
    box.goal(3, '[[axis]]\nmeasure = "correct"\n[arms.a]\nadapter = "a.py"\nconfig.c = 0.0012\n')
    box.evh("run")
    box.commit()
    box.edit("data/goals/g.toml", "0.0012", "0.012")
    box.evh("run")
    assert "a cost_usd 0.0012 0.012 +0.0108 10 times" in " ".join(
        box.evh("diff", "HEAD").out.split()
    )
    (tmp_path / "diff.html").write_text(box.evh("diff", "HEAD", "--format", "html").out)
    row = visit(tmp_path / "diff.html").table("table.others")["a"]
    assert (row["change"], row["that is"]) == ("+0.0108 worse", "10 times")
