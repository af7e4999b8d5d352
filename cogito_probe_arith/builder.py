"""Nested arithmetic at the start of a long context, and a question about it at the end."""

import math

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.cogito_probe_arith import baselines, generate, guessing, prompts, validate
from synthsets.cogito_probe_arith.config import CogitoProbeArithConfig
from synthsets.cogito_probe_arith.tokens import filler_of, token_table_of
from synthsets.probes.builder import ProbeBuilder
from synthsets.probes.config import LISTED_NAMES, Bucket
from synthsets.probes.describe import describe_row, sentences_of, summarise_filler
from synthsets.probes.generating.render import Problems, TokenTable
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

    def token_table(self, split: str) -> TokenTable:
        return token_table_of(self.vocabulary, self.config.word_seed(split))

    def drawn_words(self, split: str) -> list[str]:
        return list(filler_of(self.vocabulary, self.config.word_seed(split)))

    def draw(self, split: str, entropies: Array, multipliers: Array, lengths: Array) -> Problems:
        return generate.draw(self.config, split, entropies, multipliers, lengths)

    @classmethod
    def evidence_is_removed(cls, ids: Array, row: Row, meta: Row) -> bool:
        # A control row opens with the first filler word, which also follows the last expression.
        evidence_end = int(row["evidence_end"])
        first_token = ids[evidence_end - len(meta["glued"])]
        dot = ids[evidence_end]
        last_dot = np.flatnonzero(ids == dot)[meta["n_items"] - 1]
        return bool(first_token == ids[last_dot + 1])

    @classmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        query = guessing.query_of(row)
        floor = guessing.floor(query)
        if row["evidence"] != "removed":
            floors = baselines.floors(query.strict, query.task, query.max_questions)
            questions = len(query.asked) or 1  # an `eval` query names no number
            floor = max(floor, floors.exact_match[questions])
        if "answer" not in row:
            return {"floor": floor}
        chance = guessing.probability(query, row["answer"])
        blind_bits = max(0.0, row["prize_bits"] + math.log2(chance)) if chance else 0.0
        return {"floor": floor, "blind_bits": blind_bits}

    def exact_match_floor(self, bucket: Bucket, task: int, questions: int) -> float:
        strict = self.config.strict
        task_name = self.config.TASKS[task]
        max_questions = guessing.max_questions_of(strict, bucket)
        floor = baselines.mean_guessing_floor(strict, task_name, max_questions, questions)
        if self.config.removed:
            return floor
        return max(floor, baselines.floors(strict, task_name, max_questions).exact_match[questions])

    def prompt_items(self, rows: list[Row], as_shots: bool) -> list[Item]:
        return prompts.make_items(rows, as_shots, self.config.removed)

    def describe(self, row: Row) -> str:
        first, *others = sentences_of(row["context"])
        if first[0].isalpha():  # filler has replaced it
            first = summarise_filler(first.removesuffix(".")) + " ."
        return describe_row(row, [first, *others], "the first expression")
