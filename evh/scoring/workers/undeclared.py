"""The repository's files that scorers used, though their ids do not cover them."""

import json
import threading
from pathlib import Path

from evh import findings
from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.phrases import counted, listed
from evh.store.git import Git
from evh.usercode.file_use import UsedFiles

_MOST_NAMED = 5


class UndeclaredFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._used: dict[str, tuple[ScorerSource, UsedFiles]] = {}
        self._lock = threading.Lock()

    def add(self, source: ScorerSource, used: UsedFiles) -> None:
        if used:
            with self._lock:
                self._used.setdefault(source.id, (source, UsedFiles()))[1].update(used)

    def notes(self) -> list[Finding]:
        found = ((source, self._files(source, used)) for source, used in self._used.values())
        return [_note(source, files) for source, files in found if files]

    def _files(self, source: ScorerSource, used: UsedFiles) -> list[str]:
        declared = source.code.files
        files = {*used.loaded, *used.opened, *used.sought_files(self._root, declared)}
        files -= declared.keys()
        return sorted(files - Git(self._root).ignored(files).keys()) if files else []


def _note(source: ScorerSource, files: list[str]) -> Finding:
    message = (
        f"the scorer {source.name} uses {counted(len(files), 'file')} that its id does not cover, "
        f"so an edit there makes no score stale and a cluster is not sent a copy: {listed(files)}"
    )
    inside = [file for file in files if not file.startswith("../")]
    if len(inside) > _MOST_NAMED:
        patterns = (Path(file).with_name(f"*{Path(file).suffix}").as_posix() for file in inside)
        inside = sorted(set(patterns))
    if not inside:
        return Finding(
            findings.SCORER_UNDECLARED_FILES, message, "after each edit there: evh rescore"
        )
    fix = f"add {json.dumps(inside, ensure_ascii=False)} to `scorer_files` in the goal file"
    return Finding(findings.SCORER_UNDECLARED_FILES, message, fix)
