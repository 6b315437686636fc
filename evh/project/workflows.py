"""What the repository's CI files say of a project."""

import re
from collections.abc import Iterator

from evh import findings
from evh.findings import Finding
from evh.phrases import in_turn
from evh.project.project import Project

GITHUB_FOLDER = ".github/workflows"
_PROJECT_FOLDER = re.compile(r"^ *(?:working-directory|EVH_PROJECT): *(.*\S)", re.MULTILINE)
_STALE_BASE = "BASE: ${{ github.event.pull_request.base.sha }}"


def is_for(workflow: str, folder: str) -> bool:
    """Whether a workflow checks the project in this folder of the repository."""
    named = _PROJECT_FOLDER.search(workflow)
    return (named[1].strip("'\"").replace('\\"', '"') if named else ".") == folder


def old_workflows(project: Project) -> Iterator[Finding]:
    """The first release's gates against a commit that may be older than the one merged onto."""
    git = project.git
    for file in sorted((git.top / GITHUB_FOLDER).glob("*.y*ml")):
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        is_old = _STALE_BASE in text and "evh gate" in text
        if is_old and is_for(text, (git.prefix or ".").rstrip("/")):
            message = (
                f"{GITHUB_FOLDER}/{file.name} gates against `pull_request.base.sha`, which can be "
                "out of date, so a regression can pass"
            )
            steps = [["rm", str(file)], ["cd", str(project.root)], ["evh", "init", "--github"]]
            fix = in_turn(steps)
            yield Finding(findings.OLD_WORKFLOW, message, fix)
