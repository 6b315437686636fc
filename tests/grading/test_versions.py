"""Whose id a built-in's version moves, and whose it leaves alone."""

import pytest

from evh.identity.scorers import Scorers
from evh.project.builtins import BUILTINS, GRADERS, Builtin
from evh.project.goals import read_goal
from evh.store.tree import WorkTree

EXPORTED = set(BUILTINS) - {"rubric", "evalkit"}
FILES = {
    "shared.py": "from evh import graders as all_of_them",
    "rubric.yaml": "criteria: [{name: a, grader: choice}, {name: b, grader: 'b.py'}]",
    "b.py": "from evh.graders import exact as score",
}


def source_of(folder, scorer, settings=""):
    is_code = "import" in scorer
    for name, text in (FILES | {"s.py": scorer if is_code else ""}).items():
        (folder / name).write_text(text)
    text = f'dataset = "g"\nscorer = "{"s.py" if is_code else scorer}"\n{settings}'
    return Scorers(WorkTree(folder), read_goal("g", "g.toml", text.encode())).for_goal()


def raise_version(patch, name):
    patch.setitem(BUILTINS, name, BUILTINS[name]._replace(version=BUILTINS[name].version + 1))


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("scorer", "moved_by"),
    [
        ("builtin:exact", {"exact"}),
        ("rubric.yaml", {"rubric", "choice", "exact"}),
        ("import re  # evh.graders.number", set()),
        ("from evh import Item\nimport graders\ngraders.number", set()),
        ("from evh import evalkit", {"evalkit"}),
        ("from evh import graders\nscore = graders.exact", {"exact"}),
        ("from evh import graders as g\ng.rating, g.NoEvidence", {"rating"}),
        ("import evh\nevh.graders.number, evh.graders.output_text", {"number", "output_text"}),
        ("import evh.errors\nevh.graders.number", {"number"}),
        ("import evh.graders as g\ng.choice", {"choice"}),
        ("from evh.graders import exact, rating as r", {"exact", "rating"}),
        ("from shared import all_of_them as g\ng.number", {"number"}),
        ("import shared\nshared.all_of_them.number", {"number"}),
        ("from evh import graders\ngetattr(graders, name)", EXPORTED),
        ("from evh import graders\ng = graders", EXPORTED),
        ("from evh import graders\ngraders.__dict__[name]", EXPORTED),
        ("from evh import graders\neval(name)", EXPORTED),
        ("import evh\ngetattr(evh, 'graders')", EXPORTED),
        ("import importlib\nimportlib.import_module('evh.graders')", EXPORTED),
        ("from evh.graders import *", EXPORTED),
        ("from evh.graders.text import exact", EXPORTED),
    ],
)
def test_a_version_moves_only_the_scorers_that_can_use_the_grader(tmp_path, scorer, moved_by):
    before, moved = source_of(tmp_path, scorer), set()
    for name in BUILTINS:
        with pytest.MonkeyPatch.context() as patch:
            raise_version(patch, name)
            if source_of(tmp_path, scorer).id != before.id:
                moved.add(name)
    assert moved == moved_by


@pytest.mark.parametrize("scorer", ["builtin:exact", "from evh.graders import *", "rubric.yaml"])
def test_a_new_grader_moves_no_id(tmp_path, monkeypatch, scorer):
    before = source_of(tmp_path, scorer).id
    for table in (GRADERS, BUILTINS):
        monkeypatch.setitem(table, "new", Builtin("graders.new", 1, ("answer_field", "judge")))
    assert source_of(tmp_path, scorer).id == before


def test_a_correction_is_told_from_every_other_change(tmp_path):
    old = source_of(tmp_path, "rubric.yaml")
    with pytest.MonkeyPatch.context() as patch:
        raise_version(patch, "choice")
        new = source_of(tmp_path, "rubric.yaml")
        edited = source_of(tmp_path, "rubric.yaml", 'answer_field = "a"')
    assert new.corrected_since(old.describe()) == ["choice"]
    assert edited.corrected_since(old.describe()) == []
    assert old.corrected_since(new.describe()) == []
    assert new.corrected_since(new.describe()) == new.corrected_since(None) == []
