"""`evh run --race`: what it calls, whom it drops, and what it refuses."""

import pytest
from model_server import fails, says
from races import (
    AXIS,
    FAIR,
    GOAL,
    GOOD,
    POOR,
    add,
    arm,
    call_log,
    calls_by_arm,
    dropped,
    race_goal,
    standings,
    twin,
    with_meta,
)
from sandbox import arms_of, codes, right

from evh.actions.run import RunOptions, run_arms
from evh.progress import Progress
from evh.project.project import Project

JUDGED = "def score(item, output, judge): return {'correct': judge(f'{item.id} {output}') == '1'}"
slow = pytest.mark.slow


def test_losers_are_dropped_and_the_savings_add_up(box):
    race_goal(box, good=GOOD, near="1111111101", poor=(POOR, 0.5))
    reply = box.json("run", "--race")
    race, made, seen = reply["race"], calls_by_arm(box), dropped(reply)["poor"]
    assert made == {"good": 100, "near": 100, "poor": seen}
    assert seen <= 24
    assert (race["left"], race["finished"]) == (["good", "near"], True)
    assert (race["calls"], race["calls_saved"]) == (200 + seen, 100 - seen)
    assert race["cost_usd"] == pytest.approx(2 + seen * 0.5)
    assert race["estimated_usd_saved"] == pytest.approx((100 - seen) * 0.5)
    assert {step["arm"]: step["calls"] for step in reply["plan"]} == made
    assert standings(reply["view"]) == {"good": "leader", "near": "contender", "poor": "dropped"}


@pytest.mark.slow
def test_a_dropped_arm_is_left_alone_until_it_is_named(box):
    race_goal(box, good=GOOD, poor=POOR)
    assert "and an estimated $" in " ".join(box.evh("run", "--race").out.split())
    seen = [call for call in call_log(box) if call[0] == "poor"]
    for flags in ([], ["--stale"], ["--race"], ["--race", "--arm", "poor"]):
        assert box.json("run", *flags)["written"] == []
    assert call_log(box) == []
    box.evh("run", "--repeats", 2)
    assert calls_by_arm(box) == {"good": 100}
    assert "race" not in box.json("run", "--arm", "poor")
    assert sorted(seen + call_log(box)) == sorted(("poor", f"i{n}") for n in range(100))
    poor = arms_of(box.view())["poor"]
    assert (poor["standing"], poor["dropped"]) == ("not-contender", None)
    assert (poor["measures"]["correct"]["value"], poor["measures"]["correct"]["n"]) == (0.1, 100)


@pytest.mark.slow
def test_an_edited_dropped_arm_is_a_new_system(box):
    race_goal(box, good=GOOD, poor=POOR)
    box.evh("run", "--race")
    call_log(box)
    box.edit(GOAL, POOR, "1")
    assert arms_of(box.view())["poor"]["stale"] == ["arm"]
    assert standings(box.json("run")["view"])["poor"] == "leader"
    assert calls_by_arm(box) == {"poor": 100}


@pytest.mark.slow
def test_outputs_of_old_code_neither_drop_an_arm_nor_blend_with_new(box):
    race_goal(box, good=GOOD, poor=POOR)
    box.evh("run", "--race")
    call_log(box)
    box.edit("adapters/a.py", "no answer", "none")
    add(box, arm("new", POOR))
    assert dropped(box.json("run", "--race")) == {}
    assert calls_by_arm(box) == {"new": 100}
    assert "poor" in dropped(box.json("run", "--race", "--stale"))


def test_stored_and_imported_outputs_count_for_free(box):
    race_goal(box, poor=POOR, idle=GOOD)
    box.answer("imported", right(95, 100))
    box.answer("weak", right(5, 100))
    reply = box.json("run", "--race", "--arm", "poor")
    assert calls_by_arm(box) == dropped(reply)
    assert reply["race"]["dropped"][0]["by"] == "imported"
    expected = {"imported": "leader", "weak": "not-contender", "poor": "dropped"}
    assert standings(reply["view"]) == expected


def test_retired_arms_and_imported_scores_drop_nobody(box):
    race_goal(box, 40, poor=POOR)
    box.answer("retired", right(40, 40))
    box.evh("retire", "--arm", "retired", "--why", "Gone")
    rows = [{"id": f"i{n}", "correct": 1} for n in range(40)]
    box.import_rows(rows, "--goal", "g", "--arm", "bare", "--score", "correct")
    assert dropped(box.json("run", "--race")) == {}


@pytest.mark.slow
def test_stored_outputs_are_read_with_todays_scorer(box):
    race_goal(box, good=GOOD, poor=POOR)
    box.evh("run", "--arm", "good")
    box.edit("scorers/g.py", "==", "!=")
    assert dropped(box.json("run", "--race")) == {}


@pytest.mark.slow
def test_an_arm_that_is_nearly_whole_is_finished(box):
    race_goal(box, good=GOOD, poor=POOR)
    box.evh("run")
    call_log(box)
    race_goal(box, 105, good=GOOD, poor=POOR)
    assert dropped(box.json("run", "--race")) == {}
    race_goal(box, 300, good=GOOD, poor=POOR)
    seen = dropped(box.json("run", "--race"))["poor"]
    assert 105 < seen < 130
    assert calls_by_arm(box) == {"good": 200, "poor": seen - 100}


def test_lower_is_better(box):
    race_goal(box, settings=AXIS + 'better = "lower"\n', good=GOOD, poor=POOR)
    assert list(dropped(box.json("run", "--race"))) == ["good"]


def test_failed_calls_are_no_evidence(box):
    race_goal(box, 60, "min_coverage = 0\n" + AXIS, good=GOOD, flaky="1x1x")
    assert dropped(box.json("run", "--race")) == {}


@pytest.mark.slow
def test_an_arm_with_too_many_gaps_drops_nobody(box):
    race_goal(box, flaky="111x", poor=POOR)
    reply = box.json("run", "--race")
    assert standings(reply["view"]) == {"poor": "leader", "flaky": "ineligible"}
    assert calls_by_arm(box) == {"flaky": 100, "poor": 100}


@pytest.mark.slow
def test_an_arm_over_its_cost_limit_drops_nobody(box):
    limit = '[[axis]]\nmeasure = "cost_usd"\nlimit = 0.1\n'
    race_goal(box, settings=AXIS + limit, dear=("1", 1), cheap="1111110000", poor="0")
    reply = box.json("run", "--race")
    assert [(each["arm"], each["by"]) for each in reply["race"]["dropped"]] == [("poor", "cheap")]
    assert standings(reply["view"]) == {"cheap": "leader", "dear": "ineligible", "poor": "dropped"}


@pytest.mark.slow
def test_a_limit_that_shows_only_at_the_end_brings_arms_back(box):
    limit = '[[axis]]\nmeasure = "cost_usd"\nlimit = "baseline"\n'
    race_goal(box, settings=AXIS + limit, old=("0", 0.1), dear=("1", 1), cheap=FAIR)
    box.evh("run", "--arm", "old")
    box.evh("promote", "--arm", "old")
    reply = box.json("run", "--race")
    assert (dropped(reply), reply["view"]["decision"]["leader"]) == ({}, "cheap")
    assert calls_by_arm(box) == {"old": 100, "dear": 100, "cheap": 100}


def test_clusters_are_drawn_whole(box):
    race_goal(box, 150, 'cluster = "passage"\n' + AXIS, good=GOOD, poor="0")
    with_meta(box, 150, lambda n: {"passage": n // 5})
    seen = dropped(box.json("run", "--race"))["poor"]
    items = [int(item[1:]) for name, item in call_log(box) if name == "poor"]
    assert seen == 5 * len({n // 5 for n in items}) >= 40


@pytest.mark.slow
def test_groups_count_by_their_weight(box):
    arms = {"broad": "1111111110", "narrow": "0000000001", "none": "0"}
    race_goal(box, 200, AXIS + 'average_over = "kind"\nweights = { rare = 3 }\n', **arms)
    with_meta(box, 200, lambda n: {"kind": "rare" if n % 10 == 9 else "common"})
    reply = box.json("run", "--race")
    assert reply["view"]["decision"]["leader"] == "narrow"
    assert "none" in dropped(reply)
    assert arms_of(reply["view"])["none"]["measures"]["correct"]["value"] == 0
    assert codes(reply["view"]["notes"]) == []


def test_only_the_items_of_where_are_drawn(box):
    race_goal(box, settings='where = { split = "dev" }\n' + AXIS, good=GOOD, poor=POOR)
    with_meta(box, 100, lambda n: {"split": "dev" if n < 50 else "test"})
    assert box.json("run", "--race")["race"]["items"] == 50
    assert max(int(item[1:]) for _, item in call_log(box)) == 49


@pytest.mark.parametrize(
    "axes",
    [
        AXIS + 'aggregate = "p95"\n',
        AXIS + 'aggregate = "pass@2"\n',
        AXIS + "corrected = true\n",
        '[[axis]]\nmeasure = "cost_usd"\n',
        AXIS + '[[axis]]\nmeasure = "polite"\ncorrected = true\nlimit = 0.5\n',
    ],
)
def test_an_axis_that_cannot_be_raced_on_is_refused_before_any_call(box, axes):
    race_goal(box, settings=axes, good=GOOD, poor=POOR)
    assert box.error("run", "--race")["code"] == "cannot-race"
    assert call_log(box) == []


@pytest.mark.parametrize("flags", [["--smoke", 5], ["--tune"], ["--out", "aside"]])
def test_runs_that_are_no_results_are_not_raced(box, flags):
    race_goal(box, good=GOOD, poor=POOR)
    assert box.error("run", "--race", *flags)["code"] == "usage"


def test_another_scale_is_refused_as_soon_as_it_shows_and_nothing_is_lost(box):
    race_goal(box, 20, scorer="def score(item, output):\n    return {'correct': 7}", a="1", b="0")
    assert "a correct of 7" in box.error("run", "--race")["message"]
    assert calls_by_arm(box) == {"a": 8}
    box.evh("run", "--arm", "a")
    assert calls_by_arm(box) == {"a": 12}
    assert box.error("run", "--race")["code"] == "cannot-race"
    assert call_log(box) == []


def test_a_measure_that_nothing_gives_stops_the_race(box):
    race_goal(box, settings='[[axis]]\nmeasure = "corect"\n', good=GOOD, poor=POOR)
    assert "values of corect" in box.error("run", "--race")["message"]
    assert calls_by_arm(box) == {"good": 32, "poor": 32}


def test_a_dry_run_calls_nothing(box):
    race_goal(box, good=GOOD, poor=POOR)
    assert (
        "would make at most 400 calls" in box.evh("run", "--race", "--dry-run", "--repeats", 2).out
    )
    assert call_log(box) == []


@slow
def test_the_result_is_the_same_at_any_concurrency(box, tmp_path):
    race_goal(box, good=GOOD, near="1111110110", fair=FAIR, poor=POOR)
    other = twin(box, tmp_path)
    one = box.json("run", "--race", "--jobs", 1)
    many = other.json("run", "--race", "--concurrency", 16)
    assert one["race"]["dropped"] == many["race"]["dropped"] != []
    assert sorted(call_log(box)) == sorted(call_log(other))


@slow
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_killed_race_resumes_to_the_same_result(box, tmp_path, monkeypatch, share):
    race_goal(box, good=GOOD, fair=FAIR, poor=POOR)
    other = twin(box, tmp_path)
    whole, made = other.json("run", "--race"), call_log(other)
    last = made[int(share * len(made))]
    monkeypatch.setenv("KILL_AT", " ".join(last))
    with box.spawn("run", "--race") as process:
        box.write("pid", str(process.pid))
        process.communicate()
    assert process.returncode == -9
    monkeypatch.delenv("KILL_AT")
    assert box.json("run", "--race")["race"]["dropped"] == whole["race"]["dropped"]
    assert sorted(call_log(box)) == sorted([*made, last])


@slow
@pytest.mark.parametrize("flags", [[], ["--again"]], ids=["new", "again"])
def test_a_race_keeps_its_budget_and_goes_on_to_the_same_result(box, tmp_path, flags):
    race_goal(box, good=GOOD, fair=FAIR, poor=POOR)
    other = twin(box, tmp_path)
    whole, made = other.json("run", "--race"), call_log(other)
    if flags:
        box.evh("run")
        call_log(box)
    paid = []
    for _ in range(len(made) // 30):
        reply = box.json("run", "--race", "--budget", 0.3, *flags)
        calls = call_log(box)
        assert len(calls) == 30
        paid += calls
        if not reply["race"]["finished"]:
            assert "budget" in codes(reply["notes"])
    reply = box.json("run", "--race", *flags)
    assert reply["race"]["dropped"] == whole["race"]["dropped"]
    assert sorted(paid + call_log(box)) == sorted(made)
    assert standings(reply["view"]) == standings(whole["view"])


def judged_goal(box, server):
    judge = f'[judge]\nmodel = "m"\nbase_url = "{server.url}"\n'
    prices = "[prices]\nm = { input = 100, output = 100 }\n"
    race_goal(box, 60, AXIS + judge + prices, JUDGED, good=("1", 0), poor=("0", 0))


@slow
def test_a_judge_is_asked_once_for_each_output_and_counts_under_the_budget(box, server):
    judged_goal(box, server)
    server.answer = lambda request: says("1" if "yes" in request.prompt else "0")
    first = box.json("run", "--race", "--budget", 0.5)["race"]
    each = first["cost_usd"] / len(server.requests)
    assert not first["finished"]
    assert 0.5 - each < first["cost_usd"] <= 0.5
    assert not box.json("run", "--race", "--budget", 40 * each)["race"]["finished"]
    reply = box.json("run", "--race")
    assert dropped(reply) == {"poor": 8}
    assert len(server.requests) == len(call_log(box)) == 68
    assert reply["race"]["estimated_usd_saved"] == pytest.approx(52 * each)
    assert arms_of(reply["view"])["good"]["measures"]["correct"]["n"] == 60


def test_a_judge_that_has_stopped_stops_the_race(box, server):
    judged_goal(box, server)
    server.answer = lambda _: fails(401)
    assert box.error("run", "--race")["code"] == "judge-failed"
    assert calls_by_arm(box) == {"good": 8}


@slow
@pytest.mark.parametrize(("arms", "jobs"), [(3, None), (3, 1), (12, None)])
def test_arms_never_share_an_adapters_state(box, arms, jobs):
    race_goal(box, 40, **{f"a{n}": "1" if n % 2 else "0" for n in range(arms)})
    source = """
        open("calls.log", "a").write("loaded -\\n")
        first = {}

        def run(item, config):
            return "yes" if first.setdefault("", config["answers"]) == "1" else "no"
    """
    box.write("adapters/a.py", source)
    view = box.json("run", "--race", *(["--jobs", jobs] if jobs else []))["view"]
    assert all(it["measures"]["correct"]["value"] == int(it["arm"][1:]) % 2 for it in view["arms"])
    assert (len(call_log(box)) == arms) == (arms < 8 and not jobs)


def test_progress_says_who_is_left(box, monkeypatch):
    class Shown(Progress):
        def begin(self, label, total):
            self.label, self.total, self.done = label, total, 0

        def advance(self, steps=1, detail=""):
            self.done += steps
            shown.append((self.label, self.done, self.total, detail))

    race_goal(box, good="1", poor="0")
    shown = []
    run_arms(Project.open(box.root), RunOptions(race=True, progress=Shown()))
    racing = [each for each in shown if each[0].startswith("racing")]
    assert racing[0] == ("racing: 2 of 2 arms left", 0, 200, "good, poor")
    assert racing[-1] == ("racing: 1 of 2 arms left", 108, 108, "good; $1.0800")
