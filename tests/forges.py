"""GitHub and GitLab, as far as a check meets them: the merge, the checkout and the job's steps.

The steps are read from the files that `evh init` wrote. Only `pip` is a stand-in.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import yaml
from sandbox import Sandbox

TRUNK = "trunk"
REQUIREMENT = "evh @ git+https://example.invalid/evh.git@0123"


class Job(NamedTuple):
    code: int
    log: str
    summary: str
    artifact: Path


def pin_requirement(top):
    """Follow what `init` says to an evh that came from a local folder."""
    for file in (*top.root.glob(".github/workflows/*"), *top.root.glob(".gitlab/*")):
        top.edit(file, 'EVH_REQUIREMENT: ""', f'EVH_REQUIREMENT: "{REQUIREMENT}"')


def propose(top, branch, method, onto=TRUNK):
    """The commit that a forge makes to try a merge, kept under a ref of its own."""
    top.git("switch", "-q", "--detach", branch if method == "rebase" else onto)
    if method == "rebase":
        top.git("rebase", "-q", "--force-rebase", onto)
    elif method == "squash":
        top.git("merge", "-q", "--squash", branch)
        top.git("commit", "-qm", "Squashed")
    else:
        top.git("merge", "-q", "--no-ff", "--no-edit", branch)
    commit = top.git("rev-parse", "HEAD")
    top.git("update-ref", f"refs/proposed/{commit}", commit)
    return commit


class Runner:
    """A machine with a fresh checkout of one commit, without LFS files or submodules."""

    def __init__(self, remote, commit, depth=0):
        self.temp = Path(mkdtemp(dir=remote.root.parent))
        self.checkout = box = Sandbox(self.temp / "checkout")
        box.git("init", "-q")
        box.git("remote", "add", "origin", remote.root.as_uri())
        history = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        box.git("fetch", "-q", "origin", *history, commit)
        box.git("checkout", "-q", "--detach", commit)
        programs = {"evh": f'exec "{sys.executable}" -m evh "$@"', "pip": 'echo "pip $*"'}
        for name, line in programs.items():
            Sandbox(self.temp).write(f"bin/{name}", f"#!/bin/sh\n{line}\n").chmod(0o755)

    def bash(self, script, folder, env):
        if not folder.is_dir():
            return 1, f"{folder} does not exist"
        env = os.environ | env | {"PATH": f"{self.temp / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        line = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(line, cwd=folder, env=env, **pipes)
        return done.returncode, done.stdout


def github(top, commit, *, queue_base="", api=None, depth=0, name="evh"):
    """With `api`, the address of a server for comments, the pull request is no fork's."""
    runner = Runner(top, commit, depth)
    workflow = yaml.safe_load((runner.checkout.root / f".github/workflows/{name}.yml").read_text())
    assert ("merge_group" if queue_base else "pull_request") in workflow[True]  # YAML's `on`.
    (job,) = workflow["jobs"].values()
    own = "" if queue_base else "team/app" if api else "stranger/app"
    context = {
        "github.event.merge_group.base_sha": queue_base,
        "github.event.pull_request.head.repo.full_name": own,
        "github.event.pull_request.number": "7",
        "github.repository": "team/app",
        "github.token": "token",
        "runner.temp": str(runner.temp),
        "!cancelled()": "true",
    }

    def filled(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], text)

    def holds(condition):
        terms = (term.split(" == ") for term in condition[4:-3].split(" && "))
        return all(len({context[side] for side in sides}) == 1 for sides in terms)

    summary = Sandbox(runner.temp).write("summary", "")
    env = workflow["env"] | {
        "GITHUB_SHA": commit,
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_REPOSITORY": "team/app",
        "GITHUB_RUN_ID": "1",
        "GITHUB_SERVER_URL": "https://example.invalid",
        "GITHUB_API_URL": api or "",
    }
    code, log = 0, ""
    for step in job["steps"]:
        if "run" in step and (holds(step["if"]) if "if" in step else not code):
            folder = filled((job["defaults"]["run"] | step)["working-directory"])
            own_env = {key: filled(value) for key, value in step.get("env", {}).items()}
            status, said = runner.bash(step["run"], runner.checkout.root / folder, env | own_env)
            code = code or (0 if step.get("continue-on-error") else status)
            log += f"== {step['name']}\n{said}"
    (upload,) = (step for step in job["steps"] if "upload-artifact" in step.get("uses", ""))
    return Job(code, log, summary.read_text(), Path(filled(upload["with"]["path"])))


def gitlab(top, commit, *, target_sha="", fork=None, depth=0):
    """Without `target_sha` it is a plain merge request pipeline, on the branch's own commit."""
    runner = Runner(fork or top, commit, depth)
    root = runner.checkout.root
    (include,) = yaml.safe_load((root / ".gitlab-ci.yml").read_text())["include"]
    (job,) = yaml.safe_load((root / include["local"]).read_text()).values()
    env = job["variables"] | {
        "CI_COMMIT_SHA": commit,
        "CI_PROJECT_DIR": str(root),
        "CI_REPOSITORY_URL": (fork or top).root.as_uri(),
        "CI_PROJECT_PATH": (fork or top).root.stem,
        "CI_MERGE_REQUEST_PROJECT_PATH": top.root.stem,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": TRUNK,
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target_sha,
    }
    code, log = runner.bash("\n".join(job["script"]), root, env)
    artifact = root / job["artifacts"]["paths"][0]
    summary = artifact / "summary.md"
    assert (root / job["artifacts"]["reports"]["junit"]).exists() == summary.exists()
    return Job(code, log, summary.read_text() if summary.exists() else "", artifact)


def check(top, kind, branch="work", **options):
    """Have a branch checked in one of the `KINDS` of ways."""
    host, _, method = kind.partition(" ")
    trunk = top.git("rev-parse", TRUNK)
    if kind == "gitlab plain":
        return gitlab(top, top.git("rev-parse", branch), **options)
    commit = propose(top, branch, method.rpartition(" ")[2])
    if host == "gitlab":
        return gitlab(top, commit, target_sha=trunk, **options)
    return github(top, commit, queue_base=trunk if "queue" in method else "", **options)


KINDS = [
    "github pull",
    "github queue merge",
    "github queue squash",
    "github queue rebase",
    "gitlab plain",
    "gitlab merged",
    "gitlab train rebase",
]
