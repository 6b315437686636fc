"""`blob_store` at a URL, against a real S3-compatible server."""

import os
import shutil
import signal

import pytest
from arms import calls
from private_project import MARK, clone_of, item, marked_places, private_project, write_items
from s3_server import S3Server, needs_weed
from sandbox import codes
from stories import paste

from evh.store import blob_stores

pytestmark = [pytest.mark.slow, needs_weed]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    pytest.importorskip("s3fs")
    server = S3Server(tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in server.environment().items():
            patch.setenv(name, value)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture
def url(box, s3, tmp_path):
    url = f"s3://evals/{tmp_path.name}"
    private_project(box, blob_store=url, items=10).git("config", "evh.allowBlobStore", url)
    return url


def drop_cache(box):
    shutil.rmtree(box.root / "data/.cache")


def test_a_clone_gates_without_the_server_and_shows_text_once_it_is_allowed(box, s3, url):
    box.evh("run")
    box.git("tag", "before", box.commit())
    box.edit("data/goals/g.toml", "wrong = 8", "wrong = 0")
    box.evh("run", "--commit")
    assert any(MARK.encode() in data for data in s3.files.cat(url, recursive=True).values())

    clone = clone_of(box)
    clone.evh("gate", "--base", "before")
    assert not clone.json("validate", "--strict")["blob_store"]["checked"]
    assert marked_places(clone) == []
    refusal = clone.error("show", "--item", "i1")
    assert refusal["code"] == "blob-store-not-allowed"
    paste(clone, refusal["fix"])
    assert item(1)["input"] in clone.evh("show", "--item", "i1").out
    assert clone.json("validate", "--strict")["blob_store"]["checked"]
    assert clone.git("status", "--porcelain") == ""


def test_an_outage_in_the_middle_of_a_run_loses_nothing(box, s3, url):
    stop = f'    if item.id == "i6" and Path("stop").exists():\n        os.kill({s3.pid}, 9)\n'
    box.edit("a.py", "    number =", f"{stop}    number =")
    box.edit("a.py", "import evh", "import os\nfrom pathlib import Path\n\nimport evh")
    box.write("stop", "")
    try:
        assert box.error("run", "--arm", "a")["code"] == "blob-store-failed"
        assert len(calls(box)) == 10
        assert box.files("data/runs/**/*") == {}
        (box.root / "stop").unlink()
        assert box.error("run")["code"] == "blob-store-failed"
        assert calls(box) == []
    finally:
        s3.stop()
        s3.start()
    box.evh("run", "--arm", "a")
    assert calls(box) == []
    drop_cache(box)
    assert len(box.json("export")["rows"]) == 10


def test_a_server_that_hangs_is_given_up_on_and_the_cache_still_serves(box, s3, url, monkeypatch):
    box.evh("run")
    calls(box)
    write_items(box, map(item, range(11)))
    monkeypatch.setattr(blob_stores, "ANSWER_SECONDS", 1)
    os.kill(s3.pid, signal.SIGSTOP)
    try:
        assert "no answer in 1 seconds" in box.error("run")["message"]
        assert calls(box) == []
        assert "blob-store-failed" in codes(box.json("validate")["notes"])
        assert item(1)["input"] in box.evh("show", "--item", "i1").out
        drop_cache(box)
        assert "blob-store-failed" in codes(box.json("report", "--out", "site")["notes"])
    finally:
        os.kill(s3.pid, signal.SIGCONT)


def test_changed_and_lost_files_are_found_and_come_back_from_the_cache(box, s3, url):
    box.evh("run")
    files = s3.files
    changed, lost = files.glob(f"{url}/**/text-outputs-*")
    files.pipe_file(changed, files.cat_file(changed).replace(b"question", b"QUESTION"))
    files.rm_file(lost)
    assert set(codes(box.json("validate", code=1)["errors"])) == {"changed-blob", "missing-blob"}
    assert len(box.json("validate", "--fix")["restored"]) == 2

    for cached in box.root.glob("data/.cache/text/**/*.jsonl"):
        cached.write_bytes(b"{}")
    assert "QUESTION" not in box.evh("export").out


def test_a_new_record_never_rests_on_the_cache_alone(box, s3, url):
    box.evh("run", "--arm", "a")
    s3.files.rm(s3.files.glob(f"{url}/**/text-inputs-*"))
    box.evh("run", "--arm", "b")
    drop_cache(box)
    assert box.json("validate", "--strict")["blob_store"]["checked"]


def test_a_purge_leaves_no_copy_in_the_bucket_or_the_cache(box, s3, url):
    box.evh("run", "--arm", "a")
    assert s3.files.glob(f"{url}/**/*.jsonl") and box.files("data/.cache/text/**/*")
    box.evh("retire", "--run", box.view()["arms"][0]["run"], "--purge")
    assert s3.files.glob(f"{url}/**/*.jsonl") == [] and box.files("data/.cache/text/**/*") == {}


@pytest.mark.parametrize("fault", ["bucket", "key"])
def test_a_wrong_bucket_or_key_is_a_clear_error(box, s3, url, fault):
    environment = {**os.environ, "AWS_SECRET_ACCESS_KEY": "wrong"} if fault == "key" else None
    if fault == "bucket":
        box.edit("evh.toml", url, "s3://no such bucket/x")
        box.git("config", "evh.allowBlobStore", "s3://no such bucket/x")
    run = box.spawn("run", env=environment)
    said = run.communicate()[1]
    assert run.returncode == 2 and "blob-store-failed" in said and "Traceback" not in said
    assert calls(box) == []
