"""The index saves reading, and changes no result."""

import os
import shutil

import pytest
from sandbox import codes
from stories import one, two_arms

from evh.store import index


@pytest.fixture
def loads(monkeypatch):
    """The records that were read from their files, in place of the index."""
    paths, load = [], index.load
    monkeypatch.setattr(index, "load", lambda tree, path: paths.append(path) or load(tree, path))
    return paths


@pytest.fixture
def indexed(box, monkeypatch):
    """A store whose files count as old enough to be trusted, and its index."""
    two_arms(box)
    monkeypatch.setattr(index, "SETTLED_NS", 0)
    box.view()
    return box


def test_a_settled_record_is_read_once_and_git_ignores_the_index(indexed, loads):
    indexed.view()
    assert loads == []
    assert ".cache" not in indexed.git("status", "--porcelain", "--untracked-files=all")


def test_a_file_as_young_as_the_scan_is_never_trusted(box, loads, monkeypatch):
    two_arms(box)
    now = one(box, "data/runs/g/a-*.json").stat().st_ctime_ns
    monkeypatch.setattr(index.time, "time_ns", lambda: now)
    box.view()
    loads.clear()
    box.view()
    assert len(loads) == 2


def test_an_edit_of_equal_size_with_the_old_time_put_back_is_seen(indexed):
    record = one(indexed, "data/runs/g/a-*.json")
    before = record.stat()
    record.write_bytes(record.read_bytes().replace(b"0.6", b"0.9"))
    os.utime(record, ns=(before.st_atime_ns, before.st_mtime_ns))
    indexed.damaged = True
    (view,) = indexed.json("goals", code=1)["goals"]
    assert (codes(view["notes"]), [arm["arm"] for arm in view["arms"]]) == (["damaged"], ["b"])


@pytest.mark.sweep
@pytest.mark.parametrize("fate", ["deleted", "cut short", "edited", "unwritable"])
def test_whatever_becomes_of_it_the_results_are_the_same(indexed, loads, fate):
    expected, file = indexed.view(), one(indexed, "data/.cache/g.*")
    if fate == "deleted":
        shutil.rmtree(file.parent)
    elif fate == "unwritable":  # Permissions would not stop a test that runs as root.
        shutil.rmtree(file.parent)
        file.parent.touch()
    else:
        data = file.read_bytes()
        file.write_bytes(data[:200] if fate == "cut short" else data.replace(b'"a"', b'"z"'))
    assert indexed.view() == expected
    assert len(loads) == 2


def test_a_preview_makes_no_index(indexed):
    indexed.commit()
    indexed.edit("data/goals/g.toml", '"correct"', '"correct"\nlimit = 0.5')
    shutil.rmtree(indexed.root / "data/.cache")
    indexed.evh("score-preview")
    assert not (indexed.root / "data/.cache").exists()
