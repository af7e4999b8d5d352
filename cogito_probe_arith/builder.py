"""Nested arithmetic at the start of a long context, and a question about it at the end."""

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.cogito_probe_arith import generate, guessing, prompts, scripts, validate
from synthsets.cogito_probe_arith.config import CogitoProbeArithConfig
from synthsets.cogito_probe_arith.render import filler_of, spelling_of
from synthsets.probes import show
from synthsets.probes.builder import ProbeBuilder
from synthsets.probes.config import LISTED_NAMES, Cell
from synthsets.probes.generating.render import Problems, Spelling
from synthsets.prompting import Item


class CogitoProbeArith(ProbeBuilder):
    """The builder of `cogito_probe_arith`."""

    NAME = "cogito_probe_arith"
    CARD_DATA = {
        "pretty_name": "CogitoProbe-Arith",
        "license": "apache-2.0",
        "tags": ["synthetic", "long-context", "arithmetic"],
    }
    BUILDER_CONFIG_CLASS = CogitoProbeArithConfig
    BUILDER_CONFIGS = [CogitoProbeArithConfig(name=name) for name in LISTED_NAMES]
    CONTROL_TASKS = ("eval",)
    config: CogitoProbeArithConfig

    solve = staticmethod(validate.solve)

    def spelling(self, split: str) -> Spelling:
        return spelling_of(self.vocabulary, self.config.word_seed(split))

    def drawn_words(self, split: str) -> list[str]:
        return list(filler_of(self.vocabulary, self.config.word_seed(split)))

    def draw(self, split: str, entropies: Array, multipliers: Array, lengths: Array) -> Problems:
        return generate.draw(self.config, split, entropies, multipliers, lengths)

    @classmethod
    def is_twin(cls, ids: Array, row: Row, meta: Row) -> bool:
        """A twin opens with the word that follows its last expression."""
        end = int(row["evidence_end"])
        last_dot = np.flatnonzero(ids == ids[end])[meta["n_items"] - 1]
        return bool(ids[end - len(meta["glued"])] == ids[last_dot + 1])

    @classmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        query = guessing.query_of(row)
        floor = guessing.floor(query)
        if row["evidence"] != "removed":
            whole = scripts.floors(query.strict, query.task, query.most_asked).whole
            floor = max(floor, whole[len(query.asked) or 1])
        return {"floor": floor}

    def exact_floor(self, cell: Cell, task: int, questions: int) -> float:
        config, most = self.config, guessing.most_asked(self.config.strict, cell)
        name = config.TASKS[task]
        floor = scripts.guessed(config.strict, name, most, questions)
        whole = scripts.floors(config.strict, name, most).whole[questions]
        return floor if config.removed else max(floor, whole)

    def items(self, rows: list[Row], shots: bool) -> list[Item]:
        return prompts.items(rows, shots, self.config.removed)

    def describe(self, row: Row) -> str:
        first, *others = show.sentences_of(row["context"])
        first = f"{show.folded(first[:-1])} ." if first[0].isalpha() else first
        return show.describe(row, [first, *others], "the first expression")
