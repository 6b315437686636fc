"""Seeded stories of erasing among other work. After each step, all that was promised holds."""

import os
import random

import pytest
from customers import kinds_left, mark, support, use_store, write_items
from labelling import label
from sandbox import arms_of

SEEDS = range(int(os.environ.get("STORIES", "4")))


class Story:
    def __init__(self, box, chance, calls):
        self.box, self.chance, self.calls = box, chance, calls
        self.later_stores = ["format-1", "format-2", "folder"][chance.randrange(3) :]
        support(box, self.later_stores.pop(0))
        self.items, self.forgotten, self.arms = list(range(6)), [], {"a": 4, "b": 3}
        calls()

    def forget(self):
        if len(self.items) > 3:
            self.forgotten.append(self.items.pop(self.chance.randrange(len(self.items))))
            self.box.evh("forget", "--item", f"i{self.forgotten[-1]}")

    def add_an_item(self):
        self.items.append(new := max(*self.items, *self.forgotten) + 1)
        write_items(self.box, self.items)
        for name, arm in arms_of(self.box.view()).items():
            self.box.evh("run", "--arm", name, "--repeats", arm["passes"])
        assert set(self.calls()) <= {f"arm i{new}", "judge"}

    def rescore(self):
        self.box.edit("scorers/g.py", "import evh", f"import evh; EDIT = {self.chance.random()}")
        self.box.evh("rescore")

    def repeat(self):
        self.measure("--repeats", 2)

    def run_again(self):
        self.measure("--again", "--arm", self.chance.choice(list(self.arms)))

    def rename(self):
        old = self.chance.choice(list(self.arms))
        self.arms[new := f"{old}x"] = self.arms.pop(old)
        self.box.edit("data/goals/g.toml", f"[arms.{old}]", f'[arms.{new}]\nwas = "{old}"')
        self.box.evh("run")
        self.box.edit("data/goals/g.toml", f'\nwas = "{old}"', "")

    def note(self):
        item, arm = self.chance.choice(self.items), self.chance.choice(list(self.arms))
        label(self.box, arm, {f"i{item}": True}, note=f"noted{mark(item)} {self.chance.random()}")

    def upgrade(self):
        if self.later_stores:
            use_store(self.box, self.later_stores.pop(0))
            self.box.evh("validate", "--fix")

    def measure(self, *flags):
        self.box.evh("run", *flags)
        assert set(self.calls()) <= {f"arm i{item}" for item in self.items}

    def check(self):
        box = self.box
        box.commit()
        assert self.calls() == []
        assert [kinds_left(box, item) for item in self.forgotten] == [set()] * len(self.forgotten)
        box.evh("validate", "--strict", "--recompute", "--base", "HEAD~")
        for name, arm in arms_of(box.view()).items():
            rows = box.json("export", "--arm", name)["rows"]
            scored = {int(row["id"][1:]): row["correct"] for row in rows}
            assert set(self.items) <= scored.keys() <= {*self.items, *self.forgotten}
            assert scored == {item: item < self.arms[name] for item in scored}
            measure = arm["measures"]["correct"]
            assert (measure["unscored"], measure["warnings"]) == (0, [])
            assert measure["value"] == pytest.approx(sum(scored.values()) / len(scored))
        box.evh("rescore", "--base", "HEAD~")
        box.evh("gate", "--base", "HEAD~")


STEPS = ["forget"] * 3
STEPS += ["add_an_item", "rescore", "repeat", "run_again", "rename", "note", "upgrade"]


@pytest.mark.sweep
@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_of_steps(box, calls, seed):
    chance = random.Random(seed)
    story = Story(box, chance, calls)
    for step in chance.choices(STEPS, k=7):
        print(step)
        getattr(story, step)()
        story.check()
