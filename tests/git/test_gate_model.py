"""Random branch histories over a system of known quality.

A large drop never passes, and an unchanged deterministic system never fails.
"""

import random
import shutil
from copy import deepcopy
from dataclasses import replace

import pytest
from gate_branch import FALLEN, GOOD, Branch, refusals
from sandbox import Sandbox, codes

from evh.gate import arm_check, base, base_terms, blockers, pairing, sides

SEEDS = [*range(72), 154, 272]
WAYS = ["by_config", "by_grid", "by_rename", "by_again", "by_repeats", "by_outage"]
WAYS += ["by_resolving", "by_luck", "by_sparse_checkout"]
RULES = ["raise_threshold", "turn_better", "swap_axis", "take_p95", "loosen_limit"]
RULES += ["lower_coverage", "cluster_coarsely", "switch_rule"]
ITEMS = ["delete_failing", "edit_failing", "flip_failing", "spoil_failing", "add_items"]
OTHERS = ["copy_dataset", "blind_scorer", "retire", "promote", "commit"]
MOVES = RULES + ITEMS + OTHERS

BEYOND_TELLING = {"items-left", "too-few-items", "sparse-checkout"}
"""All that may leave an unchanged system undecided: a fall would have left the same records."""

FAULTS = {
    "a successor is not gated": (pairing.Pairing, "_successors", lambda self: iter(())),
    "retiring hides a fall": (pairing.Pairing, "_given_up", property(lambda self: self._left)),
    "repeats join the base": (base.Base, "reader", property(lambda self: self.now)),
    "the new rules judge": (arm_check.ArmGate, "_by_base_rules", lambda self: iter(())),
    "items leave unseen": (base_terms.BaseTerms, "changed", property(lambda s: not s.gone)),
    "labels turn unseen": (base_terms.BaseTerms, "changed", property(lambda s: not s.relabelled)),
    "a scorer softens": (base_terms.BaseTerms, "changed", property(lambda s: not s.scorer_changed)),
    "the journal is not read": (blockers, "of_journal", lambda reader: {}),
    "resolving hides a run": (sides.Sides, "overruled_tries", property(lambda self: [])),
    "a sparse clone is trusted": (blockers, "of_checkout", lambda project, goal: iter(())),
    "tries are not counted": (sides.Sides, "tries", property(lambda self: [])),
}


@pytest.fixture(scope="module")
def mains(tmp_path_factory):
    """Main under each rule, made once."""
    made = {}

    def main_under(rule):
        if rule not in made:
            box = Sandbox(tmp_path_factory.mktemp(rule) / "project")
            box.git("init", "-q", "-b", "main")
            box.write("evh.toml", 'store = "data"\n')
            made[rule] = Branch(box, rule=rule).begin()
        return made[rule]

    return main_under


def history(seed, mains, folder):
    """Plays one history. After each step, yields a function that tells of a wrong verdict."""
    draw = random.Random(seed)
    main = mains(draw.choice(["threshold", "threshold", "evidence"]))
    shutil.copytree(main.box.root.parent, folder)
    branch = replace(deepcopy(main), box=Sandbox(folder / "project"))
    falls, way, by_arm = seed % 4 != 3, WAYS[seed % len(WAYS)], draw.random() < 0.25
    # For `--arm`, promoting an arm accepts it, and so does a step that is made before it runs.
    allowed = [move for move in MOVES if not (by_arm and move == "promote")]
    moves = draw.sample(allowed, draw.choice([0, 1, 1, 1, 2, 2, 3]))
    # Giving up the best arm lowers what the goal offers, so an unchanged system gives up its spare.
    moves = [move if falls or move != "retire" else "retire_spare" for move in moves]
    moves = [] if way == "by_sparse_checkout" else moves
    early = [m for m in moves if not m.startswith(("retire", "commit")) and draw.random() < 0.3]
    early = [] if by_arm or way in ("by_repeats", "by_resolving") else early
    late = [move for move in moves if move not in early]
    story = f"seed {seed}: {early}, {way}, {late}, {falls=}, {by_arm=}, {branch.rule}"

    def gate():
        return branch.gate(*(("--arm", branch.arm) if by_arm else ()))

    def wrong():
        reply = gate()
        if not falls:
            return reply["verdict"] == "regression" and story
        # By `threshold` a lucky try passes, provided that the gate owns up to the others.
        owns_up = main.rule == "threshold" and "several-tries" in codes(reply["notes"])
        return reply["verdict"] == "pass" and not (way == "by_luck" and owns_up) and story

    getattr(branch.make(*early), way)(FALLEN if falls else GOOD)
    yield wrong
    for move in late:
        branch.make(move)
        yield wrong
    for _ in range(4):
        if not branch.follow_fixes(reply := gate()):
            break
        yield wrong
    if not falls and not by_arm:
        yield lambda: set(codes(refusals(reply))) - BEYOND_TELLING and f"{story}: {refusals(reply)}"


@pytest.mark.sweep
@pytest.mark.parametrize("seed", [1, 3])
def test_a_few_histories(seed, mains, tmp_path):
    for wrong in history(seed, mains, tmp_path / "copy"):
        assert not wrong()


@pytest.mark.slow
def test_many_histories_and_that_they_find_each_fault(mains, tmp_path):
    found = {}
    for seed in SEEDS:
        for wrong in history(seed, mains, tmp_path / str(seed)):
            assert not wrong()
            for fault in [fault for fault in FAULTS if fault not in found]:
                with pytest.MonkeyPatch.context() as patch:
                    patch.setattr(*FAULTS[fault])
                    if story := wrong():
                        found[fault] = story
    print(*(f"{fault}: {story}" for fault, story in found.items()), sep="\n")
    assert set(found) == set(FAULTS)
