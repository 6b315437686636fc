"""The steps that `evh init` writes, run on merges as GitHub and GitLab make them."""

import json
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from forges import KINDS, REQUIREMENT, TRUNK, check, github, gitlab, pin_requirement, propose
from repositories import (
    BLOBS,
    DATASET,
    allow_local_submodules,
    needs_lfs,
    store_in_submodule,
    track_in_lfs,
)
from sandbox import REPOSITORY, Sandbox, codes, right
from stories import paste

from evh.actions.ci.requirement import requirement_from

HOSTS = ["github pull", "gitlab plain"]
slow = pytest.mark.slow


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
def top(tmp_path, monkeypatch):
    allow_local_submodules(monkeypatch)
    repository = Sandbox(tmp_path / "app.git")
    repository.git("init", "-q", "-b", TRUNK)
    repository.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repository.commit()
    return repository


def adopt(top, folder=".", score=60, settings=""):
    """A project with the checks of both hosts, whose arm `a` has `score` of 100 right."""
    project = Sandbox(top.root / folder)
    project.goal(items=100)
    project.write("evh.toml", f"format = 2\n{settings}")
    project.evh("init", "--github", "--gitlab")
    pin_requirement(top)
    return measure(project, score)


def measure(project, score):
    project.answer("a", right(score, 100), "--commit")
    project.commit()
    return project


def on_a_branch(project, score):
    """Its last commit changes no result, so only a check of the whole branch sees the change."""
    project.git("switch", "-qc", "work")
    measure(project, score).write("notes.txt", "Later")
    project.commit()


def assert_verdict(job, verdict):
    assert re.search(rf"^### Gate against \w+: {verdict}$", job.summary, re.MULTILINE), job.log
    assert job.code == ["pass", "regression", "undecided"].index(verdict), job.log


@slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("first", "then", "verdict"), [(60, 90, "regression"), (90, 60, "pass")], ids=["rose", "fell"]
)
def test_the_verdict_is_against_the_trunk_as_it_is_now(top, kind, first, then, verdict):
    project = measure(adopt(top, "services/my bot", first), then)
    on_a_branch(project, 61)
    top.git("switch", "-q", TRUNK)
    project.answer("b", right(5, 100), "--commit")
    job = check(top, kind)
    assert_verdict(job, verdict)
    assert f"| 0.{then}0 | 0.610 |" in job.summary.partition("### g")[2]
    assert f"pip install {REQUIREMENT}\n" in job.log
    assert "== Comment" not in job.log
    assert ("<failure" in (job.artifact / "gate.xml").read_text()) == (verdict == "regression")
    assert (job.artifact / "pages/g/index.html").exists()
    assert (job.artifact / "diff.html").stat().st_size


@slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_branch_that_never_saw_the_trunks_rise_does_not_pass(top, kind):
    on_a_branch(project := adopt(top), 61)
    top.git("switch", "-q", TRUNK)
    measure(project, 90)
    assert_verdict(job := check(top, kind), "undecided")
    assert "diverged" in job.summary


@slow
@pytest.mark.parametrize("kind", HOSTS)
def test_a_fall_on_the_trunk_is_not_blamed_on_a_branch(top, kind):
    project = adopt(top, score=90)
    top.git("switch", "-qc", "work")
    top.write("notes.txt", "Unrelated")
    top.commit()
    top.git("switch", "-q", TRUNK)
    measure(project, 60)
    assert_verdict(check(top, kind), "pass")


@slow
@pytest.mark.parametrize("host", [github, gitlab])
def test_in_a_queue_a_change_is_held_against_the_one_ahead_of_it(top, host):
    project = adopt(top)
    top.git("switch", "-qc", "ahead")
    on_a_branch(measure(project, 90), 61)
    ahead = propose(top, "ahead", "merge")
    commit = propose(top, "work", "merge", onto=ahead)
    base = {"queue_base" if host is github else "target_sha": ahead}
    assert_verdict(host(top, commit, **base), "regression")


@slow
def test_a_fork_on_gitlab_is_held_against_the_parents_trunk_and_not_its_own(top):
    adopt(top)
    top.git("clone", "-q", ".", top.root.parent / "fork.git")
    fork = Sandbox(top.root.parent / "fork.git")
    measure(top, 90)
    fork.git("fetch", "-q")
    fork.git("switch", "-q", "--detach", f"origin/{TRUNK}")
    on_a_branch(fork, 61)
    assert_verdict(gitlab(top, fork.git("rev-parse", "work"), fork=fork, depth=1), "regression")


@slow
@pytest.mark.parametrize(
    ("kind", "depth"), [("github pull", 2), ("gitlab merged", 1), ("gitlab train rebase", 1)]
)
def test_a_shallow_checkout_gives_the_same_verdict(top, kind, depth):
    on_a_branch(adopt(top), 30)
    assert_verdict(check(top, kind, depth=depth), "regression")


@slow
def test_a_checkout_without_its_parents_fails(top):
    on_a_branch(adopt(top), 60)
    assert check(top, "github pull", depth=1).code


@slow
def test_a_conflict_fails_a_plain_pipeline(top):
    on_a_branch(adopt(top), 60)
    top.git("switch", "-q", TRUNK)
    top.write("notes.txt", "Otherwise")
    top.commit()
    job = check(top, "gitlab plain")
    assert job.code and "CONFLICT" in job.log


@slow
@pytest.mark.parametrize("kind", HOSTS)
def test_the_change_that_first_adds_evh_passes(top, kind):
    top.git("switch", "-qc", "work")
    adopt(top, "bot")
    assert_verdict(job := check(top, kind), "pass")
    assert "first results" in job.summary


@slow
def test_a_second_project_has_a_workflow_of_its_own(top):
    adopt(top, "one")
    top.git("switch", "-qc", "work")
    second = Sandbox(top.root / "two")
    second.evh("init", "--github")
    assert second.json("init", "--github")["written"] == []
    top.edit(".github/workflows/evh-2.yml", '""', f'"{REQUIREMENT}"')
    second.evh("run")
    top.commit()
    assert_verdict(job := check(top, "github pull", name="evh-2"), "pass")
    assert "first results" in job.summary and "starter" in job.summary


def move_the_project(top, project):
    top.git("mv", "bot", "moved")
    for file in (".github/workflows/evh.yml", ".gitlab/evh.yml"):
        top.edit(file, '"bot"', '"moved"')


def start_another_store(top, project):
    shutil.copytree(project.root / "data", project.root / "evals")
    shutil.rmtree(project.root / "evals/runs")
    project.write("evh.toml", 'store = "evals"\n')
    project.answer("a", right(30, 100))


def move_the_store(top, project):
    project.git("mv", "data", "evals")
    project.write("evh.toml", 'store = "evals"\n')


EVASIONS = {
    "move the project": move_the_project,
    "move the store": move_the_store,
    "start another store": start_another_store,
    "delete the project": lambda top, project: top.git("rm", "-rq", "bot"),
    "delete the settings": lambda top, project: project.git("rm", "-q", "evh.toml"),
    "delete the store": lambda top, project: project.git("rm", "-rq", "data"),
    "delete the runs": lambda top, project: project.git("rm", "-rq", "data/runs"),
}


@slow
@pytest.mark.parametrize("evasion", EVASIONS)
def test_a_project_that_is_moved_or_deleted_is_not_taken_for_a_new_one(top, evasion):
    top.write("evh.toml", 'store = "other"\n')  # A project further up, with nothing to fail on.
    on_a_branch(project := adopt(top, "bot"), 30)
    EVASIONS[evasion](top, project)
    top.commit()
    job = check(top, "github pull")
    assert job.code and ": pass" not in job.summary
    assert "pip install" in job.log or evasion == "delete the project"


def test_first_results_pass_only_when_that_is_asked_for(box):
    box.commit()
    box.goal()
    box.answer("a", right(6, 10))
    assert codes(box.json("gate", "--base", "HEAD", code=2)["refusals"]) == ["no-baseline"]
    assert (
        box.json("gate", "--base", "HEAD", "--allow-first")["notes"][0]["code"] == "first-results"
    )
    assert box.error("gate", "--arm", "a", "--allow-first")["code"] == "usage"


@slow
@needs_lfs
@pytest.mark.parametrize("kind", HOSTS)
@pytest.mark.parametrize("in_submodule", [False, True])
def test_lfs_files_are_fetched_on_both_sides(top, kind, in_submodule):
    if in_submodule:
        store = Sandbox(store_in_submodule(top, "data").root / "data")
        store.git("lfs", "install", "--local")
        store.git("lfs", "track", "datasets/*")
    else:
        track_in_lfs(top, DATASET, BLOBS)
    adopt(top)
    with (top.root / "data/datasets/g.jsonl").open("a") as file:
        file.write("\n")
    on_a_branch(top, 30)
    if in_submodule:
        assert "g.jsonl" in store.git("lfs", "ls-files")
        store.git("push", "-q", "origin", "HEAD:main")
    assert_verdict(job := check(top, kind), "regression")
    assert "see the log" not in job.summary


@slow
@pytest.mark.parametrize("kind", HOSTS)
def test_submodules_are_fetched_and_one_out_of_reach_counts_only_if_it_is_needed(top, kind):
    store_in_submodule(top, "data")
    top.git("submodule", "add", "-q", (top.root.parent / "first").as_uri(), "a private one")
    shutil.rmtree(top.root.parent / "first")
    on_a_branch(adopt(top), 30)
    Sandbox(top.root / "data").git("push", "-q", "origin", "HEAD:main")
    assert_verdict(check(top, kind), "regression")
    shutil.rmtree(top.root.parent / "results.git")
    assert_verdict(job := check(top, kind), "undecided")
    assert "missing-submodule" in job.summary


@slow
def test_with_text_kept_out_of_git_the_verdict_and_the_pages_need_none(top):
    top.write(".gitignore", "data/datasets/\n")
    on_a_branch(adopt(top, settings='blob_store = "../private"\n'), 30)
    assert_verdict(job := check(top, "github pull"), "regression")
    assert "see the log" not in job.summary
    assert "0.300" in (job.artifact / "pages/g/index.html").read_text()
    assert (job.artifact / "diff.html").stat().st_size


@slow
def test_the_branchs_text_is_no_workflow_command_and_no_markdown(top):
    name = "::error::x ##[error]y <img src=z> [a](b) @all"
    adopt(top).answer(name, right(60, 100), "--commit")
    top.git("switch", "-qc", "work")
    top.answer(name, right(30, 100), "--commit")
    assert_verdict(job := check(top, "github pull"), "regression")
    _, token, guarded, after = re.split(r"(?ms)^::stop-commands::(\w{32})$(.*)^::\1::$", job.log)
    assert "error::x" in guarded and token not in guarded and not after.strip()
    assert not re.search(r"<img|(?<!\\)\[a|@all", re.sub(r"(?ms)^```.*?^```", "", job.summary))


@pytest.mark.sweep
@pytest.mark.parametrize("kind", HOSTS)
def test_with_no_address_for_evh_nothing_is_installed(top, kind):
    top.git("switch", "-qc", "work")
    notes = top.json("init", "--github", "--gitlab", "--commit")["notes"]
    assert codes(notes) == ["set-variable"] * 2
    job = check(top, kind)
    assert job.code and "write the address of evh" in job.log and "pip install" not in job.log


class Comments(BaseHTTPRequestHandler):
    """GitHub's calls for the comments of pull request 7."""

    def do_GET(self):
        self.reply(200, self.server.comments)

    def do_POST(self):
        assert self.path == "/repos/team/app/issues/7/comments"
        if self.server.may_write:
            self.server.comments.append({"id": len(self.server.comments), "user": {"type": "Bot"}})
            self.server.comments[-1] |= self.sent()
        self.reply(201 if self.server.may_write else 403, {})

    def do_PATCH(self):
        self.server.comments[int(self.path.split("/issues/comments/")[1])] |= self.sent()
        self.reply(200, {})

    def sent(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch, tmp_path):
    for name in ("GH_NO_UPDATE_NOTIFIER", "DO_NOT_TRACK"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("GH_TELEMETRY", "false")
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path / "gh"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.url, server.may_write = f"http://127.0.0.1:{server.server_port}", True
        server.comments = [{"id": 0, "user": {"type": "User"}, "body": "<!-- evh --> Mine"}]
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@slow
@needs("gh")
def test_one_comment_is_kept_up_to_date_and_a_refused_one_fails_nothing(top, api):
    on_a_branch(adopt(top), 61)
    api.may_write = False
    assert_verdict(job := check(top, "github pull", api=api.url), "pass")
    assert "403" in job.log
    api.may_write = True
    for score, said in ((62, ": pass"), (30, ": regression"), (None, "could not run")):
        top.git("switch", "-q", "work")
        measure(top, score) if score else (top.git("rm", "-q", "evh.toml"), top.commit())
        job = check(top, "github pull", api=api.url)
        persons, own = (comment["body"] for comment in api.comments)
        assert persons.endswith("Mine") and said in own and job.summary in own


@needs("actionlint")
@pytest.mark.parametrize("folder", [".", 'it\'s "a" #b: ö'])
def test_the_workflow_passes_actionlint(top, folder):
    project = Sandbox(top.root / folder)
    project.evh("init", "--github")
    assert project.json("init", "--github")["written"] == []
    done = subprocess.run(["actionlint"], cwd=top.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@needs("shellcheck")
def test_the_gitlab_job_passes_shellcheck(top):
    top.evh("init", "--gitlab")
    script = "\n".join(yaml.safe_load((top.root / ".gitlab/evh.yml").read_text())["evh"]["script"])
    line = ["shellcheck", "--shell=bash", "-"]
    done = subprocess.run(line, input=f"set -e\n{script}", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_folder_whose_name_ci_would_expand_is_refused(top):
    assert Sandbox(top.root / "${{ x }}").error("init", "--github")["code"] == "bad-name"


def test_a_pipeline_that_exists_is_kept_and_told_what_to_include(top):
    top.write(".gitlab-ci.yml", "test:\n  script: make\n")
    reply = top.json("init", "--gitlab")
    assert reply["kept"] == [".gitlab-ci.yml"]
    assert reply["notes"][0]["fix"].endswith("- local: .gitlab/evh.yml")
    top.write(".gitlab-ci.yml", "include:\n  - local: .gitlab/evh.yml\n")
    assert "include-job" not in codes(top.json("init", "--gitlab")["notes"])


@pytest.mark.slow
def test_the_first_releases_workflow_is_noticed_and_replaced(top):
    project = adopt(top, "bot")
    old = (REPOSITORY / "tests/fixtures/first-workflow.yml").read_text()
    top.write(".github/workflows/evh.yml", old.replace("PROJECT", "bot"))
    (note,) = project.json("gate", "--base", "HEAD")["notes"][-1:]
    for words in (["init", "--github"], ["validate", "--strict"]):
        assert f"[old-workflow]: {note['message']}" in project.evh(*words).err
    paste(top, note["fix"])
    assert project.evh("validate").err == ""
    assert "merge_group" in (top.root / ".github/workflows/evh.yml").read_text()


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}}
WHEEL = {"archive_info": {"hashes": {"sha256": "f00"}}}


@pytest.mark.parametrize(
    ("url", "more", "address"),
    [
        ("https://host/evh.git", GIT, "git+https://host/evh.git@abc"),
        ("https://me:s3cret@host:8443/evh.git", GIT, "git+https://host:8443/evh.git@abc"),
        ("https://${TOKEN}@host/evh", GIT, "git+https://host/evh@abc"),
        (
            "ssh://git@host/evh",
            GIT | {"subdirectory": "a/b"},
            "git+ssh://git@host/evh@abc#subdirectory=a/b",
        ),
        ("https://host/evh-1.whl?token=s3cret", WHEEL, "https://host/evh-1.whl#sha256=f00"),
        ("file:///home/me/evh", GIT, None),
        ("file://server/share/evh-1.whl", WHEEL, None),
        ("file:///home/me/evh", {"dir_info": {"editable": True}}, None),
    ],
)
def test_the_requirement_is_where_evh_came_from_less_any_credentials(url, more, address):
    requirement = requirement_from(json.dumps({"url": url, **more}), ["parquet"])
    assert requirement == (address and f"evh[parquet] @ {address}")
