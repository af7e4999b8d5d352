"""Nested arithmetic at the start of a long context, and a question about it at the end."""

import re
import textwrap
from functools import cached_property
from typing import Any

import pyarrow as pa

from synthsets.arrays import Array, Row, numpy_rows
from synthsets.builder import CorpusBuilder
from synthsets.cogito_probe_arith import scores
from synthsets.cogito_probe_arith.config import RUNGS, VARIANTS, CogitoProbeArithConfig
from synthsets.cogito_probe_arith.generate import generate_columns
from synthsets.cogito_probe_arith.render import spelling_of
from synthsets.cogito_probe_arith.tokens import vocabulary_of
from synthsets.cogito_probe_arith.validate import RowChecker
from synthsets.seeds import derive
from synthsets.sizes import Run
from synthsets.validation import check_each
from synthsets.vocabulary import Vocabulary

# Ids, labels and the mask take 9, and `text` and `context` each spell a word.
BYTES_PER_TOKEN = 23


class CogitoProbeArith(CorpusBuilder):
    NAME = "cogito_probe_arith"
    CARD_DATA = {
        "pretty_name": "CogitoProbe-Arith",
        "license": "apache-2.0",
        "tags": ["synthetic", "long-context", "arithmetic"],
    }
    BUILDER_CONFIG_CLASS = CogitoProbeArithConfig
    BUILDER_CONFIGS = [
        CogitoProbeArithConfig(name=name)
        for whole, prefix in (("default", ""), ("strict", "strict-"))
        for name in (
            whole,
            *(
                f"{prefix}seq{length}{suffix}"
                for length in RUNGS
                for suffix in ("", *(f"-{variant}" for variant in VARIANTS))
            ),
        )
    ]
    DEFAULT_CONFIG_NAME = "default"
    config: CogitoProbeArithConfig

    score = staticmethod(scores.score)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.config.tokenizer)

    def identity(self, split: str) -> dict[str, Any]:
        return super().identity(split) | {"tokenizer": derive(self.vocabulary.to_json())}

    def make_schema(self) -> pa.Schema:
        text, number = pa.string(), pa.int32()
        return pa.schema(
            {
                **dict.fromkeys(("id", "family", "task", "variant"), text),
                "seq_len": number,
                **dict.fromkeys(("rung", "split"), text),
                "seed": number,
                **dict.fromkeys(("input_ids", "labels"), pa.list_(number)),
                "attention_mask": pa.list_(pa.int8()),
                **dict.fromkeys(("text", "context", "query", "answer"), text),
                "n_tokens": number,
                "prize_bits": pa.float32(),
                **dict.fromkeys(("gap", "answer_start", "answer_end", "evidence_end"), number),
                "meta": text,
            }
        )

    def num_rows(self, split: str) -> int:
        return sum(self.config.cell_rows(split))

    def row_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.config.cells[-1].length

    def size_runs(self, split: str) -> list[Run]:
        cells = zip(self.config.cells, self.config.cell_rows(split), strict=True)
        return [Run(rows, BYTES_PER_TOKEN * cell.length) for cell, rows in cells]

    def make_columns(self, split: str, indices: Array) -> dict[str, Any]:
        spelling = spelling_of(self.vocabulary, self.config.seed_of(split))
        return generate_columns(self.config, spelling, split, indices)

    def check_rows(self, table: pa.Table) -> None:
        check_each(numpy_rows(table), RowChecker(self.config, self.vocabulary))

    def describe(self, row: Row) -> str:
        def folded(filler: re.Match[str]) -> str:
            words = filler[0].split()
            return f"<{len(words):,} filler words: {' '.join(words[:3])} …>"

        context = re.sub(r"[a-z][a-z ]*[a-z]", folded, row["context"])
        return "\n".join(
            [
                f"{row['id']}: {row['task']}, {row['n_tokens']:,} tokens",
                *(
                    textwrap.fill(part, 88, initial_indent="  ", subsequent_indent="    ")
                    for part in re.split(r"(?<=\.) ", context)
                ),
                f"  {row['query']} A {row['answer']} END",
                f"the answer is worth {row['prize_bits']:.1f} bits, "
                f"{row['gap']:,} tokens after the first expression",
            ]
        )
