"""Where each record and blob belongs. Every path in a store is made here."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from evh.records.base import Record
from evh.records.codec import kind_of
from evh.records.ids import short, slug
from evh.records.labels import Labels
from evh.records.outlines import Outline
from evh.records.runs import BLOB_KINDS, TEXT_KINDS, BlobKind, Rescore, Run, Scored, TextKind
from evh.records.steps import Purge, RoundClose, RoundOpen, RoundScoring
from evh.store.tree import Tree

RUNS, REPEATS, RESCORED, JUDGED = "runs", "runs-repeats", "runs-rescored", "runs-judged"
RESULT_FOLDERS = (RUNS, REPEATS, RESCORED, JUDGED)
ROLE_FOLDERS = {"smoke": "runs-smoke", "tune": "runs-tune", "replay": "runs-replay"}
UNKEPT_PREFIXES = ("runs-smoke", "runs-tune")
STEP_FOLDERS = ("rounds", "choices", "labels")
CACHE, JOURNAL = ".cache", ".journal"

_SHORT_ID = r"[0-9a-f]{12}"
_RECORD_NAME = re.compile(rf"(?:\A|/)(?P<stem>[^/]*)-(?P<id>{_SHORT_ID})\.json\Z")
_TEXT_NAME = re.compile(rf"/blobs/text-[a-z]+-(?P<hash>{_SHORT_ID})\.jsonl\Z")
_OWN_BLOB_NAME = re.compile(rf"/blobs/(?P<id>{_SHORT_ID})\.[^/]*\Z")

# They cover any folder that a later format adds. A store of the first release lacks them.
NEW_FOLDER_ATTRIBUTES = f"""\
# Records and blobs in any folder, also one that a later format adds.
*-{"[0-9a-f]" * 12}.json -text -filter -ident
**/blobs/*.jsonl -text -filter -ident
labels/** -text -filter -ident
"""
GITATTRIBUTES = """\
# A record's id is the hash of its bytes, so Git must not convert them.
runs*/** -text -filter -ident
rounds/** -text -filter -ident
choices/** -text -filter -ident
runs*/**/blobs/* linguist-generated
"""


def folder_of(record: Record, source: str = RUNS) -> str:
    """The record's designated folder, from the store's. `source` holds a re-score's run."""
    match record:
        case Run():
            top = ROLE_FOLDERS.get(record.role) or (REPEATS if record.repeats else RUNS)
            return f"{top}/{record.goal}"
        case Rescore():
            top = JUDGED if record.scorer and record.scorer.uses_judge else RESCORED
            return f"{top}/{short(record.derived.scorer)}/{source}/{record.goal}"
        case RoundOpen() | RoundScoring() | RoundClose():
            return f"rounds/{record.goal}/{record.round}"
        case Labels():
            return f"labels/{record.goal}"
    return f"choices/{record.goal}"


def file_name(record: Record, record_id: str) -> str:
    if isinstance(record, Scored):
        stem = slug(record.arm)
    else:
        stem = "retire" if isinstance(record, Purge) else kind_of(record).removeprefix("round-")
    return f"{stem}-{short(record_id)}.json"


def blob_files(record: Record, record_id: str, folder: str, kind: BlobKind) -> dict[str, str]:
    """The path and hash of each of a record's blobs of one kind, in order.

    Those that are named after their content are shared by the records in the folder.
    """
    hashes: tuple[str, ...] = getattr(record.blobs, kind) if isinstance(record, Scored) else ()
    if kind == "inputs" or record.format > 1:
        return {f"{folder}/blobs/{kind}-{short(blob)}.jsonl": blob for blob in hashes}
    return {
        f"{folder}/blobs/{short(record_id)}.{kind}{f'-{number}' if number > 1 else ''}.jsonl": blob
        for number, blob in enumerate(hashes, 1)
    }


def text_files(record: Record, folder: str, kind: TextKind) -> dict[str, str]:
    """The path and hash of each file that holds a record's text of one kind."""
    if not isinstance(record, Scored) or record.text is None:
        return {}
    home = text_folder(record, folder, kind)
    return {text_path(home, kind, blob): blob for blob in getattr(record.text, kind)}


def text_folder(record: Scored, folder: str, kind: TextKind) -> str:
    """A goal's results share their text in `runs/`. Reasons, and trials' text, stay with them."""
    if kind == "reasons" or record.role not in ("result", "replay"):
        return folder
    # The folder has the goal's name as it was then, which a rename does not change.
    store, *_, goal = folder.rsplit("/", 4 if isinstance(record, Rescore) else 2)
    return f"{store}/{RUNS}/{goal}"


def text_path(home: str, kind: TextKind, blob: str) -> str:
    return f"{home}/blobs/text-{kind}-{short(blob)}.jsonl"


def replacement_path(path: str, new: str) -> str:
    """Where the blob with this hash lies, which an erasure made from the one at `path`."""
    return re.sub(r"(-[0-9a-f]{12})?\.jsonl\Z", f"-{short(new)}.jsonl", path)


def label_files(record: Record, folder: str) -> dict[str, str]:
    """The path and hash of each file with the rows of a batch of labels."""
    hashes = record.rows if isinstance(record, Labels) else ()
    return {f"{folder}/blobs/labels-{short(blob)}.jsonl": blob for blob in hashes}


def note_files(record: Record, folder: str) -> dict[str, str]:
    """The same for the text of its notes."""
    hashes = record.notes if isinstance(record, Labels) else ()
    return {f"{folder}/blobs/text-notes-{short(blob)}.jsonl": blob for blob in hashes}


def outline_files(record: Record, folder: str) -> dict[str, str]:
    """The same for the rows of a dataset's outline."""
    hashes = record.rows if isinstance(record, Outline) else ()
    return {f"{folder}/blobs/outline-{short(blob)}.jsonl": blob for blob in hashes}


def all_blob_files(record: Record, record_id: str, folder: str) -> dict[str, str]:
    """Text goes first, as that is the order in which the files must be written."""
    kinds = [
        *(text_files(record, folder, kind) for kind in TEXT_KINDS),
        *(blob_files(record, record_id, folder, kind) for kind in BLOB_KINDS),
        note_files(record, folder),
        label_files(record, folder),
        outline_files(record, folder),
    ]
    return {path: blob for files in kinds for path, blob in files.items()}


def is_runs_folder(name: str) -> bool:
    return name == RUNS or name.startswith("runs-")


def goal_parents(tree: Tree, store: str) -> Iterator[str]:
    """The folders whose children are named after goals and hold runs or re-scores."""
    for top in filter(is_runs_folder, tree.listing(store).folders):
        place = f"{store}/{top}"
        if top in (RESCORED, JUDGED):
            for scorer in tree.listing(place).folders:
                sources = tree.listing(f"{place}/{scorer}").folders
                yield from (f"{place}/{scorer}/{source}" for source in sources)
            continue
        yield place
        if top not in RESULT_FOLDERS:
            sources = list(filter(is_runs_folder, tree.listing(place).folders))
            yield from (f"{place}/{source}" for source in sources)


def rename_paths(tree: Tree, store: str) -> Iterator[str]:
    for goal in tree.listing(f"{store}/choices").folders:
        folder = f"{store}/choices/{goal}"
        files = (name for name in tree.listing(folder).files if name.startswith("rename-"))
        yield from (f"{folder}/{name}" for name in files if is_record_file(name))


def may_be_read(path: str, store: str) -> bool:
    """Whether a view could rest on a record at this path. The others stand aside."""
    top = path.removeprefix(f"{store}/").partition("/")[0]
    return top in (*RESULT_FOLDERS, *STEP_FOLDERS)


def kept_files(tree: Tree, store: str) -> list[str]:
    """Every file in the folders of records that this evh reads, and that Git is meant to keep."""
    tops = filter(_is_known_folder, _kept_folders(tree, store))
    return [path for top in tops for path in tree.walk(f"{store}/{top}")]


def newer_files(tree: Tree, store: str) -> list[str]:
    """The records and blobs in folders that a later format adds. People's own files are not."""
    tops = filterfalse(_is_known_folder, _kept_folders(tree, store))
    found = (path for top in tops for path in tree.walk(f"{store}/{top}"))
    return [path for path in found if short_id_in(path) or is_blob_path(path)]


def is_in_newer_folder(path: str, store: str) -> bool:
    return not _is_known_folder(path.removeprefix(f"{store}/").partition("/")[0])


def short_id_in(path: str) -> str | None:
    """The id in the name of a record's file."""
    return found["id"] if (found := _RECORD_NAME.search(path)) else None


def arm_slug_in(path: str) -> str | None:
    """The arm in the name of a run's or a re-score's file, as `slug` spells it."""
    return found["stem"] if (found := _RECORD_NAME.search(path)) else None


def owner_of_blob(path: str) -> str | None:
    """The short id of the record that a blob is named after. None for one that records share."""
    return found["id"] if (found := _OWN_BLOB_NAME.search(path)) else None


def source_in(run_path: str) -> str:
    """The runs folder that a measured run lies in, above its goal's."""
    return run_path.split("/")[-3]


def is_blob_path(path: str) -> bool:
    return path.endswith(".jsonl") and path.split("/")[-2] == "blobs"


def text_hash_in(path: str) -> str | None:
    """The short hash in the name of a file of text. None for any other file."""
    return found["hash"] if (found := _TEXT_NAME.search(path)) else None


def is_record_file(name: str) -> bool:
    return name.endswith(".json") and not name.startswith(".")


def _kept_folders(tree: Tree, store: str) -> list[str]:
    folders = tree.listing(store).folders
    unkept = (".", *UNKEPT_PREFIXES)
    return [
        top for top in folders if top not in ("goals", "datasets") and not top.startswith(unkept)
    ]


def _is_known_folder(top: str) -> bool:
    return is_runs_folder(top) or top in STEP_FOLDERS
