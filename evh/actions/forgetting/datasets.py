"""Taking forgotten items out of their datasets, with the golden files that only they name."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from evh.actions.forgetting.items import NO_ITEMS, DatasetUse
from evh.errors import EvhError
from evh.project.datasets import Dataset, field_names, read_dataset
from evh.project.items import Item
from evh.project.project import Project
from evh.store.tree import MemoryTree
from evh.tables import composed
from evh.tables.removal import without_rows


@dataclass
class DatasetEdit:
    path: str
    items: list[Item]
    """Those that leave it."""
    content: bytes | None
    """None where the file cannot be rewritten safely."""
    goldens: list[str]


def dataset_edits(
    project: Project, uses: list[DatasetUse], forgotten: Collection[tuple[str, str]]
) -> Iterator[DatasetEdit]:
    readings: dict[str, list[tuple[DatasetUse, Dataset]]] = defaultdict(list)
    for use in uses if forgotten else ():
        if use.file:
            readings[use.file.path].append((use, use.file))
    leaving = {
        path: {at for _, file in files for key in forgotten if (at := file.join(*key)) is not None}
        for path, files in readings.items()
    }
    goldens = {
        path: _goldens(project, files[0][1], leaving[path]) for path, files in readings.items()
    }
    needed = {golden for _, kept in goldens.values() for golden in kept}
    for path, files in readings.items():
        if positions := leaving[path]:
            use, file = files[0]
            content = _cut(project, path, use, positions)
            if content is not None and not all(
                _keeps_the_rest(project, *each, content, positions) for each in files
            ):
                content = None
            items = [file[item] for item, at in file.positions.items() if at in positions]
            yield DatasetEdit(path, items, content, sorted(goldens[path][0] - needed))


def apply_edit(project: Project, edit: DatasetEdit) -> None:
    """The row goes last, since only it tells which golden files were the item's."""
    for golden in edit.goldens:
        project.store.remove(golden)
    if edit.content is not None and (path := project.tree.real_path(edit.path)):
        mode = (project.root / path).stat().st_mode
        project.store.write(path, edit.content)
        (project.root / path).chmod(mode)  # Private data may be closed to other users.


def _cut(project: Project, path: str, use: DatasetUse, positions: set[int]) -> bytes | None:
    if project.tree.real_path(path) is None:  # A link leads out of the project.
        return None
    return without_rows(path, project.tree.read(path), field_names(use.fields), positions)


def _keeps_the_rest(
    project: Project, use: DatasetUse, before: Dataset, content: bytes, positions: set[int]
) -> bool:
    """A CSV file's header and separator are guessed from its rows, so a cut could change them."""
    rest = [at for at in before.positions.values() if at not in positions]
    tree = MemoryTree({before.path: content}, beneath=project.tree)
    try:
        after = read_dataset(before.name, before.path, tree, use.fields, project.dataset_roots)
    except EvhError as error:
        return not rest and error.finding.code in NO_ITEMS
    return len(after) == len(rest) and all(
        _composed_line(after, new) == _composed_line(before, old) for new, old in enumerate(rest)
    )


def _composed_line(dataset: Dataset, position: int) -> str:
    """Ids keep the Unicode form that stored runs have, which a plain reading does not give."""
    return composed(dataset.spool.lines([position]).decode())


def _goldens(project: Project, file: Dataset, leaving: set[int]) -> tuple[set[str], set[str]]:
    """The golden files of the items that leave, and those of the rest."""
    found: dict[bool, set[str]] = {True: set(), False: set()}
    for position, item in enumerate(file if len(file.files) > 1 else ()):
        if given := item.golden_output_path:
            beside = posixpath.join(posixpath.dirname(file.path), given.replace("\\", "/"))
            if (real := project.tree.real_path(beside)) in file.files[1:]:
                found[position in leaving].add(real or "")
    return found[True], found[False]
