"""Every error and note that evh gives, declared once with what it means and what it changes.

`scripts/pin` writes `docs/findings.md` from this file, with its headings.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class Effect(NamedTuple):
    """What a note on a view does to those who read the view."""

    name: str
    description: str


PROVISIONAL = Effect("provisional", "The view's decision is marked provisional.")
INCOMPLETE = Effect(
    "incomplete", "The view may lack arms: commands exit with 1, and the Python API raises."
)
STOPS_GATE = Effect("stops the gate", "The gate leaves the whole goal undecided.")
IN_VALIDATE = Effect("in validate", "`evh validate` lists it too, and fails with `--strict`.")
AFTER_JUDGING = Effect("after judging", "`evh judge` shows it once the scores are stored.")
WARNS = Effect("warns", "The Python API gives it as a warning, as it does a provisional one.")
EFFECTS = (PROVISIONAL, INCOMPLETE, STOPS_GATE, IN_VALIDATE, AFTER_JUDGING, WARNS)


class Declaration(NamedTuple):
    meaning: str
    effects: tuple[Effect, ...]


DECLARED: dict[str, Declaration] = {}


class Finding(Struct, frozen=True):
    """An error or a note."""

    code: str
    """Stable: programs may branch on it."""
    message: str
    """One line that names the cause and the place."""
    fix: str
    """The command, or failing that the edit, that fixes it."""


def having(effect: Effect, notes: Iterable[Finding]) -> list[Finding]:
    return [note for note in notes if effect in DECLARED[note.code].effects]


def declare(code: str, meaning: str, *effects: Effect) -> str:
    DECLARED[code] = Declaration(meaning, effects)
    return code


# The command line
USAGE = declare("usage", "The flags or arguments do not fit together.")
FILE_ERROR = declare("file-error", "The system refused to read or write a file.")
FILE_EXISTS = declare("file-exists", "A page would replace a file that evh did not write.")
MISSING_EXTRA = declare("missing-extra", "An optional part of evh is not installed.")
NO_BROWSER = declare("no-browser", "No browser could be started.")
SET_VARIABLE = declare("set-variable", "The workflow has no address to install evh from.")
INCLUDE_JOB = declare("include-job", "`.gitlab-ci.yml` does not include evh's job yet.")
OLD_WORKFLOW = declare(
    "old-workflow", "The GitHub workflow is an earlier one that can pass wrongly."
)
BAD_OUT = declare("bad-out", "`--out` names a folder that the store uses itself.")
AMBIGUOUS_GOAL = declare("ambiguous-goal", "`--goal` is left out, and several goals fit, or none.")
AMBIGUOUS_ID = declare("ambiguous-id", "Several records' ids begin with these digits.")
AMBIGUOUS_ROUND = declare("ambiguous-round", "Several rounds have this name, or are open.")
UNKNOWN_ARM = declare("unknown-arm", "No arm has this name, or it is retired.")
UNKNOWN_DATASET = declare("unknown-dataset", "No dataset has this name.")
UNKNOWN_FIELD = declare("unknown-field", "No item has this `meta` field.")
UNKNOWN_GOAL = declare("unknown-goal", "No goal has this name.")
UNKNOWN_ID = declare("unknown-id", "No record has this id.")
UNKNOWN_ITEM = declare("unknown-item", "The dataset or the run has no item with this id.")
UNKNOWN_ROUND = declare("unknown-round", "No round has this name.")
TOO_MANY_SLICES = declare("too-many-slices", "A `meta` field has too many values to split by.")

# Settings, goals and code
NO_PROJECT = declare("no-project", "Neither this folder nor one above it holds a project.")
NO_GOAL = declare("no-goal", "The project has no goal file.")
BAD_TOML = declare("bad-toml", "A file is not valid TOML.")
BAD_YAML = declare("bad-yaml", "A rubric is not valid YAML.")
BAD_PYTHON = declare("bad-python", "A scorer, an adapter or a helper is not valid Python.")
UNKNOWN_KEY = declare(
    "unknown-key", "A settings, goal or rubric file has a key that evh does not know."
)
BAD_VALUE = declare("bad-value", "A key has a value that it cannot take.")
BAD_NAME = declare("bad-name", "A goal's or a dataset's name cannot be part of a path.")
BAD_PATTERN = declare("bad-pattern", "A pattern under `[redact]` is not a regular expression.")
BAD_ADAPTER = declare("bad-adapter", "An arm's `adapter` is not a Python file.")
BAD_PROMPT = declare("bad-prompt", "A prompt cannot be read or filled in.")
BAD_SCORER = declare(
    "bad-scorer", "The goal's `scorer` is of no known kind, or cannot take options."
)
UNKNOWN_GRADER = declare("unknown-grader", "No built-in grader has this name.")
MISSING_FILE = declare("missing-file", "A file that is named does not exist.")
OUTSIDE_PROJECT = declare("outside-project", "A path leads out of the project.")
AMBIGUOUS_DATASET = declare("ambiguous-dataset", "Several files could be the dataset.")
EMPTY_DATASET = declare("empty-dataset", "The dataset has no items.")
UNRESOLVED_GOLDEN = declare("unresolved-golden", "An item's golden file cannot be used.")

# Suites
BAD_SUITE = declare("bad-suite", "A suite's file, or one of its parts, cannot make a score.")
DIFFERENT_SCALES = declare("different-scales", "A suite's parts are not scored on one scale.")
IS_A_SUITE = declare("is-a-suite", "A suite is named, and the command takes one goal.")
NO_SUITE = declare("no-suite", "Several tasks were imported, and no suite joins their goals.")
NOT_IN_SUITE = declare("not-in-suite", "An imported task is no part of the suite beside it.")
PART_UNDECIDED = declare(
    "part-undecided", "The gate cannot compare a part, and so not its suite's score."
)

# Tables
UNKNOWN_FORMAT = declare("unknown-format", "The file's suffix is of no format that evh reads.")
NOT_UTF8 = declare("not-utf8", "The file is not UTF-8 text.")
LFS_POINTER = declare("lfs-pointer", "The file is a Git LFS pointer, without its content.")
MERGE_CONFLICT = declare("merge-conflict", "The file holds an unresolved merge conflict.")
BAD_TABLE = declare("bad-table", "The file cannot be read as a table.")
BAD_JSON = declare("bad-json", "The text is not valid JSON.")
BAD_ROW = declare("bad-row", "A row is not an object.")
BAD_QUOTE = declare("bad-quote", "A quoted cell is not closed.")
BAD_CELL = declare("bad-cell", "A cell is empty, or of the wrong kind.")
BAD_NUMBER = declare("bad-number", "A score is not plainly a number.")
RAGGED_ROW = declare("ragged-row", "A row has more or fewer cells than the header.")
TOTAL_ROW = declare("total-row", "The last row is a total, not an item.")
DUPLICATE_COLUMN = declare("duplicate-column", "Two columns have one name.")
DUPLICATE_ID = declare("duplicate-id", "Two rows have one id.")
AMBIGUOUS_FIELD = declare("ambiguous-field", "A name could mean either of two fields.")
AMBIGUOUS_SHEET = declare("ambiguous-sheet", "Several sheets fit equally well.")
NO_FIELD = declare("no-field", "The table has no such field.")
NO_INPUT = declare("no-input", "An item has no input.")
NO_ROWS = declare("no-rows", "The table has no rows, or `--where` leaves none.")
NO_LABELS = declare("no-labels", "The label file has no label.")
TOO_DEEP = declare("too-deep", "A value is nested past the limit.")
TOO_LARGE = declare("too-large", "A file or an item is past the limit on size.")

# Importing
NOT_A_LOG = declare("not-a-log", "A file among logs is not the log of a known tool.")
NO_LOGS = declare("no-logs", "A folder holds no log of a known tool.")
BAD_LOG = declare("bad-log", "A log is damaged, or of a layout that evh does not know.")
NO_SAMPLES = declare("no-samples", "A log holds totals and no samples.")
LOG_CANCELLED = declare("log-cancelled", "The tool's run was cancelled.")
LOG_UNFINISHED = declare("log-unfinished", "The tool's run did not finish.")
NO_TOTALS = declare("no-totals", "There are no totals to check the samples against.")
TOTALS_DIFFER = declare("totals-differ", "The samples do not give the tool's own total.")
LOWER_IS_BETTER = declare("lower-is-better", "The tool says that lower is better for a measure.")
MEASURE_LEFT_OUT = declare(
    "measure-left-out", "One of the tool's measures has no value for each item."
)
KEYS_LEFT_OUT = declare(
    "keys-left-out", "Rows given to `record` have keys that evh does not read.", WARNS
)
NEAR_MISS = declare("near-miss", "`--where` left out a value that differs only slightly.")
AMBIGUOUS_ARM = declare("ambiguous-arm", "Two arms cannot be told apart.")
ARM_EXISTS = declare("arm-exists", "The goal has this arm already, with other content.")
ARM_RETIRED = declare("arm-retired", "The imported arm stays retired.")
NOT_IN_ROUND = declare("not-in-round", "The arm is stored already, outside the open round.")
GOAL_UNCHANGED = declare(
    "goal-unchanged", "A flag differs from the goal file, which is left as it is."
)
DATASET_GREW = declare("dataset-grew", "The import added items to the dataset.")
LABELS_DIFFER = declare(
    "labels-differ", "Imported expected values differ from the dataset's, which are kept."
)
NO_EXPECTED = declare("no-expected", "No field gave the new items their `expected`.")
SAME_INPUT = declare("same-input", "Several items have the same input.")
OTHER_INPUT = declare("other-input", "An id comes with another input than it had.")
NO_SHARED_ITEMS = declare("no-shared-items", "The two sides have no item in common.")
LISTED_ANSWERS = declare(
    "listed-answers",
    "Expected values list several right answers, and the scorer takes a list for one.",
)
CHOICES_REORDERED = declare(
    "choices-reordered", "A log's choices were shuffled, and its letters were changed to match."
)
SIMILAR_ITEMS = declare("similar-items", "Two items' ids or inputs differ only by spaces or case.")
OTHER_HEADLINE = declare(
    "other-headline", "The tool's headline figure is of a kind that evh does not compute."
)
SCORED_ONCE = declare("scored-once", "The tool gave one score for all the repeats of an item.")
LOG_RETRIED = declare("log-retried", "A log is passed over for the retry of its run.")
TRANSCRIPTS_LEFT_OUT = declare("transcripts-left-out", "A log has transcripts that are not stored.")
CUT_OFF = declare("cut-off", "A limit cut off some of the imported replies or samples.")

# Running
NO_ARMS = declare("no-arms", "The goal has no arm to run.")
SECRET_NAME = declare("secret-name", "An arm's name or an item's id holds a secret.")
ADAPTER_FAILED = declare("adapter-failed", "An adapter or a judge's function cannot be loaded.")
ADAPTER_ERROR = declare("adapter-error", "An arm cannot be started at all.")
NO_KEY = declare("no-key", "The environment variable for a key is not set.")
NO_LLM = declare("no-llm", "`EVH_NO_LLM` forbids calls to a model.")
UNAUTHORIZED = declare("unauthorized", "The provider refused the key.")
OUT_OF_CREDIT = declare("out-of-credit", "The account has no credit left.")
REJECTED = declare("rejected", "The provider rejects every request, as for an unknown model.")
BUDGET = declare("budget", "The next call would pass `--budget`.", WARNS)
UNKNOWN_COST = declare("unknown-cost", "A call's cost is unknown, so `--budget` cannot be kept.")
FEWER_OUTPUTS = declare(
    "fewer-outputs", "A new run has fewer outputs than the current one, and waits in the journal."
)
NO_COSINE = declare("no-cosine", "A replay has no embedding for a changed output.")
NO_EMBEDDINGS = declare("no-embeddings", "The embedding model cannot be loaded.")
NO_SCHEDULER = declare("no-scheduler", "No Dask scheduler answers at the address.")
CLUSTER_FAILED = declare("cluster-failed", "The Dask cluster could not do the work.")
REUSED = declare(
    "reused", "Outputs of an earlier or a merged run are used again, in place of new calls."
)
UNTRACKED_ARM = declare(
    "untracked-arm", "An arm rests on no file and has no `version`, so it can never be stale."
)
BAD_ENVIRONMENT = declare(
    "bad-environment", "An `OPENAI_` environment variable holds a value that cannot be used."
)
WRITTEN_FILES = declare(
    "written-files", "A file that an arm names changed with its first call, so it is not tracked."
)
SENT_AS_TEXT = declare(
    "sent-as-text", "Lists of messages go to a chat model as JSON text, as in its stored outputs."
)
UNDECLARED_FILES = declare(
    "undeclared-files", "A Python adapter read files that its arm does not declare."
)
CANNOT_RACE = declare(
    "cannot-race",
    "A race needs a mean from 0 to 1 on the deciding axis, and limits that it can check.",
)
RESUMED = declare("resumed", "A pass goes on from outputs that wait in the journal.")
REDIRECTED = declare("redirected", "The server points to another address.")
RATE_LIMITED = declare(
    "rate-limited", "The provider asks for a wait of over five minutes, or the day's quota is used."
)
CALLS_FAIL = declare("calls-fail", "The first calls all failed in the same way.")

# Scoring
NO_SCORER = declare("no-scorer", "Neither the goal nor the arm has a scorer.")
NO_OUTPUTS = declare("no-outputs", "A run came with scores and no outputs.")
SCORER_FAILED = declare("scorer-failed", "The scorer raised, hung or died, or cannot be loaded.")
UNKEPT_RUN = declare("unkept-run", "The run lies in a folder that Git ignores.")
NO_JUDGE = declare("no-judge", "The scorer uses no judge.")
JUDGE_FAILED = declare("judge-failed", "Calls to the judge failed.")
JUDGE_REQUIRED_UNMET = declare(
    "judge_required_unmet", "The goal sets `judge_required`, and the judge skipped an item."
)
REPLIES_LACKING = declare("replies-lacking", "Some of the judge's replies are not stored.", WARNS)
UNSTEADY_PROMPT = declare("unsteady-prompt", "The scorer asks the judge something else each time.")
NOTHING_TO_PLACE = declare("nothing-to-place", "The folder holds no record that `--out` wrote.")
OTHER_REFERENCE = declare(
    "other-reference", "A placed re-score used other expected values than the dataset's."
)
NEEDS_FORMAT_2 = declare(
    "needs-format-2", "A format 1 project has stored a record that only a newer evh can read."
)
JUDGE_UNREADABLE = declare(
    "judge-unreadable", "Half or more of the judge's first replies cannot be read as a rating."
)
NO_WORKERS = declare("no-workers", "The Dask scheduler has no worker, and none came.")
SCORER_UNDECLARED_FILES = declare(
    "scorer-undeclared-files", "A scorer reads files of the repository that its id does not cover."
)

# Labelling
NO_NAME = declare("no-name", "A label needs the name of who gave it, and Git has none.")
UNLABELLED_ROWS = declare("unlabelled-rows", "Rows of a sheet have no label yet.")
ALL_DRAWN = declare("all-drawn", "Every output has a label of the random sample.")
BAD_SHEET = declare("bad-sheet", "Some rows of a sheet cannot be stored, so none was.")
NOT_CORRECTED = declare(
    "not-corrected", "Randomly drawn labels do not count toward a corrected value, or not all do."
)
LABELS_WAITING = declare(
    "labels-waiting", "Labels from the review app wait in the journal, and do not count yet."
)
ONLY_REPEATS = declare(
    "only-repeats", "An axis has `corrected = true`, and the only new outputs are of repeats."
)
TOO_FEW_LABELS = declare(
    "too-few-labels",
    "An axis has `corrected = true`, and an arm has too few randomly drawn labels for it.",
    PROVISIONAL,
)
PORT_TAKEN = declare("port-taken", "The review app cannot listen on this port.")

# Rounds and choices
NO_OPEN_ROUND = declare("no-open-round", "The goal has no open round.")
ROUND_OPEN = declare("round-open", "A round is still open.")
ROUND_CLOSED = declare("round-closed", "The round is closed.")
HAS_ROUNDS = declare("has-rounds", "`--adopt` makes a first round, and the goal has one.")
NO_RUNS = declare("no-runs", "The goal has no run to adopt.")
OTHER_DATASET = declare("other-dataset", "The arms to carry were run on another dataset.")
NOT_DIVERGED = declare("not-diverged", "The record is not among those to choose from.")
ROTATE_KEY = declare("rotate-key", "A purged secret is still in Git's history.")
HOLDS_COPIES = declare("holds-copies", "Other runs may hold the purged secret too.")
DATASET_KEPT = declare("dataset-kept", "The dataset may still hold the purged secret.")

# Renames
BAD_RENAME = declare(
    "bad-rename", "A `was` names what is still in use, or stands on a name with records of its own."
)
UNKNOWN_WAS = declare(
    "unknown-was", "A `was` names nothing that is stored, so `evh run` refuses.", IN_VALIDATE
)
RENAMED = declare("renamed", "A rename is recorded, and its `was` may be deleted.")
MAY_BE_RENAMED = declare(
    "may-be-renamed", "A new arm has the set-up of one that has left the goal file."
)

# Views
DAMAGED = declare(
    "damaged",
    "A file of the goal's results is damaged, so its arm is left out.",
    PROVISIONAL,
    INCOMPLETE,
    STOPS_GATE,
)
NEWER_FORMAT = declare(
    "newer-format",
    "A newer evh wrote a record of the goal, so no leader is named.",
    PROVISIONAL,
    INCOMPLETE,
    STOPS_GATE,
)
DIVERGED = declare(
    "diverged", "After a merge, several records are current and disagree.", PROVISIONAL, STOPS_GATE
)
MIXED_SCORERS = declare(
    "mixed-scorers", "The arms were scored by different scorers.", PROVISIONAL, IN_VALIDATE
)
MIXED_REFERENCES = declare(
    "mixed-references",
    "The arms were scored against different expected values.",
    PROVISIONAL,
    IN_VALIDATE,
)
STALE = declare(
    "stale",
    "The scorer, expected values, items or arm have changed since the scores were stored.",
    IN_VALIDATE,
)
DROPPED = declare(
    "dropped", "A race dropped the arm, so its run holds only some of the items.", PROVISIONAL
)
DROP_IN_DOUBT = declare(
    "drop-in-doubt",
    "What a race rested on has changed, so an arm that it dropped could be the best.",
    PROVISIONAL,
    IN_VALIDATE,
)
UNKNOWN_MEASURE = declare("unknown-measure", "No arm has a measure that is named.", STOPS_GATE)
UNKNOWN_CLASS = declare("unknown-class", "No item has an axis's `positive` class.", STOPS_GATE)
WRONG_AGGREGATE = declare(
    "wrong-aggregate", "An axis's aggregate does not suit its measure.", STOPS_GATE
)
NO_BASELINE = declare("no-baseline", "There is no baseline or earlier run to compare with.")
GAPS = declare("gaps", "Some items have no score.")
FLAGS = declare("flags", "Some scores carry a flag, such as `clamped`.")
JUDGE_SKIPPED = declare(
    "judge-skipped", "The judge gave no verdict on some outputs.", AFTER_JUDGING
)
SAME_SCORE = declare(
    "same-score", "Every item has the same score, though the outputs differ.", AFTER_JUDGING
)
SCORER_WARNING = declare("scorer-warning", "The scorer fell back on a default.")
REDACTED = declare("redacted", "Redaction changed outputs, which can change their scores.")
ITEMS_LEFT_OUT = declare("items-left-out", "Items that the dataset no longer has are left out.")
REPEATS_LEFT_OUT = declare(
    "repeats-left-out", "Repeats on another scorer or other expected values are left out."
)
NEEDS_RESCORE = declare(
    "needs-rescore", "A diff needs the old runs under the new scorer to say why a number moved."
)
BAD_CLUSTER = declare(
    "bad-cluster", "Some items have no single value for the goal's `cluster` field."
)
BAD_GROUP = declare(
    "bad-group",
    "Some items have no single value for `average_over`, or `weights` names a group with no item.",
)
EMPTY_GROUP = declare(
    "empty-group", "An arm has no score in a group of `average_over`, and so no value."
)
NO_MATCH = declare("no-match", "A goal's `where` asks for values that no item has.")
NO_PLAN = declare(
    "no-plan", "The two arms' scores are too few, or too alike, for `--detect` to work from."
)
TOO_FEW_PASSES = declare(
    "too-few-passes", "An arm has fewer passes than an axis's `pass@k` or `pass^k` needs."
)
NO_INTERVAL = declare(
    "no-interval", "There are too few items to put an interval on an axis's quantile."
)
TOO_FEW_CLUSTERS = declare(
    "too-few-clusters", "The items' clusters are too few, or too uneven, to show most gaps."
)
GAPS_COULD_DECIDE = declare(
    "gaps-could-decide", "Another arm could lead, depending on how the unscored items would score."
)
UNREADABLE_REPLIES = declare(
    "unreadable-replies",
    "Replies with no readable answer could explain at least half of the gap between two arms.",
)

# The gate
FIRST_RESULTS = declare("first-results", "The base has no results, and `--allow-first` is given.")
MOVED_PROJECT = declare(
    "moved-project", "The base has no results here, and may have some elsewhere."
)
NO_AXIS = declare("no-axis", "No axis of the goal gates.")
MISSING_GOAL = declare("missing-goal", "A goal's file is gone, and its arms are not retired.")
MISSING_RUN = declare("missing-run", "One side has no run of an arm.")
MISSING_CRITERIA = declare("missing-criteria", "A rubric's criteria could not all be scored.")
NEW_ARM = declare("new-arm", "An arm has no earlier run, and is not gated.")
ARM_GONE = declare("arm-gone", "An arm has left the goal file, and is not retired.")
NEW_ITEMS = declare("new-items", "New or changed items are left out of the comparison.")
UNCALIBRATED_JUDGE = declare("uncalibrated-judge", "The judge has not been held against labels.")
LOW_KAPPA = declare("low-kappa", "The judge agrees with the labels less than `min_kappa` asks.")
OVERRULED_RUN = declare(
    "overruled-run", "An older run is read in place of one of the same set-up that may be worse."
)
SCORER_CHANGED = declare(
    "scorer-changed", "Outputs and the scorer changed in one step, and the verdict turns on it."
)
LABELS_CHANGED = declare(
    "labels-changed",
    "Outputs and expected values changed in one step, and the verdict turns on those.",
)
ITEMS_LEFT = declare(
    "items-left",
    "Outputs changed and items left in one step, and the verdict turns on those items.",
)
RULES_CHANGED = declare(
    "rules-changed", "The arm passes by the changed rules, and would not by the base's."
)
CRASHES = declare("crashes", "Calls that crashed were tried until they gave an answer.")
UNFINISHED_RUN = declare(
    "unfinished-run", "A newer attempt at an arm waits in the journal, and is not stored."
)
SPARSE_CHECKOUT = declare(
    "sparse-checkout", "A sparse checkout leaves out results that the commit holds."
)
SEVERAL_TRIES = declare(
    "several-tries", "One set-up was run several times since the base, and one run is gated."
)
MAY_BE_NOISE = declare(
    "may-be-noise", "An arm fails by `threshold`, and no corrected test confirms the drop."
)
TOO_FEW_ITEMS = declare(
    "too-few-items", "The items neither show a drop nor rule out one of `threshold`."
)

# The store
BAD_RECORD = declare("bad-record", "A file is not a valid record.")
CHANGED_RECORD = declare("changed-record", "A record does not give the id in its name.")
MISSING_RECORD = declare("missing-record", "A record that is needed is gone.")
BAD_BLOB = declare("bad-blob", "A blob has a row that breaks its schema.")
CHANGED_BLOB = declare("changed-blob", "A blob does not give the hash in its record.")
MISSING_BLOB = declare("missing-blob", "A record's blob is gone.")
UNREADABLE = declare("unreadable", "A file cannot be read.")
LINKED_FILE = declare("linked-file", "A file of the store is reached through a symbolic link.")
MISPLACED = declare("misplaced", "A record lies in the wrong folder.")
MISPLACED_REPEAT = declare("misplaced-repeat", "A repeat lies beside first passes.")
DELETED = declare("deleted", "A file that the base has was deleted.")
SCORES_DIFFER = declare("scores-differ", "Stored scores are not those that their scorer gives.")
REFORMATTED = declare("reformatted", "A formatter has re-spaced records.")
ORPHAN_BLOBS = declare(
    "orphan-blobs", "Blobs belong to no record, as after an interrupted command."
)
UNPURGED = declare("unpurged", "Files of a purged run are still there.")
IGNORED_STORE = declare("ignored-store", "Git ignores files of the store.")

# Forgetting
AMBIGUOUS_ITEM = declare("ambiguous-item", "Different items have this id, in several datasets.")
TEXT_LEFT = declare("text-left", "A file that evh could not clean still has erased text.")
TEXT_IN_HISTORY = declare("text-in-history", "Git's history still has erased text.")
TEXT_ERASED = declare("text-erased", "This needs text that `evh forget` has erased.")
FORGOTTEN = declare("forgotten", "Rows of forgotten items were left out.")
UNERASED = declare("unerased", "Erased text is still in the project, or is back.")
BAD_ERASURE = declare("bad-erasure", "An erasure changes more than text.")

# The blob store
TEXT_ABSENT = declare("text-absent", "Text is needed that the `blob_store` does not have.")
TEXT_IN_GIT = declare("text-in-git", "Text lies where Git keeps it, although `blob_store` is set.")
OLD_OUTLINE = declare("old-outline", "A dataset's outline is older than the dataset or the goal.")
OUTLINED = declare("outlined", "The dataset is not here, so the gate goes by its outline.")
BLOB_STORE_FAILED = declare("blob-store-failed", "The `blob_store` cannot be read or written.")
BLOB_STORE_NOT_ALLOWED = declare(
    "blob-store-not-allowed", "This checkout has not allowed the URL in `blob_store`."
)

# Git
NO_REPOSITORY = declare("no-repository", "The project is in no Git repository.")
NO_COMMIT = declare("no-commit", "The repository has no commit.")
UNKNOWN_REVISION = declare("unknown-revision", "The repository has no such revision.")
NO_MERGE_BASE = declare("no-merge-base", "Two revisions have no commit in common here.")
SHALLOW_CLONE = declare(
    "shallow-clone", "The clone is too shallow to say which commit brought a record."
)
MISSING_OBJECT = declare("missing-object", "A partial clone lacks a file's content.")
MISSING_SUBMODULE = declare(
    "missing-submodule", "The clone lacks a submodule, or one of its commits."
)
SUBMODULE_BEHIND = declare(
    "submodule-behind", "A submodule is checked out without the commit that the branch has for it."
)
PUSH_SUBMODULE = declare("push-submodule", "A commit was made in a submodule too.")
UNKEPT_FILE = declare("unkept-file", "Results rest on a file that no commit would hold.")
GIT_FAILED = declare("git-failed", "A Git command failed.")
COMMIT_FAILED = declare("commit-failed", "The records are written, but Git refused the commit.")
