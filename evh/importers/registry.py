"""The tools whose logs evh imports. To add one, write its `Importer` and list it here."""

from evh.importers.importer import Importer
from evh.importers.inspect.reader import INSPECT
from evh.importers.lm_eval.reader import LM_EVAL
from evh.importers.promptfoo.reader import PROMPTFOO

IMPORTERS: tuple[Importer, ...] = (
    INSPECT,
    LM_EVAL,
    PROMPTFOO,
)
