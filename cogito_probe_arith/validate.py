"""Parses a row's own tokens, and recomputes its answer and every other column from them.

Any cycle of filler words passes, since the published rows have other words than ours.
"""

import json
import math
import re
import zlib
from itertools import repeat
from typing import Any

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.cogito_probe_arith.config import STRICT_PRIZE_BITS, Cell, CogitoProbeArithConfig
from synthsets.cogito_probe_arith.parse import Tree, parse_expressions
from synthsets.cogito_probe_arith.tokens import FILLER_WORDS
from synthsets.collation import IGNORED_LABEL
from synthsets.validation import need
from synthsets.vocabulary import Vocabulary

TASK_OF_WORD = {"eval": "eval", "match": "match", "sub": "subexpr"}
SPLITS = ("train", "validation", "test")
FILLER = "~"  # stands for any token that is not a symbol
TAIL_WINDOW = 40


class RowChecker:
    def __init__(self, config: CogitoProbeArithConfig, vocabulary: Vocabulary) -> None:
        self.config, self.bos = config, [] if vocabulary.bos is None else [vocabulary.bos]
        self.dot = vocabulary.symbols["."]
        self.symbol_of = {token: symbol for symbol, token in vocabulary.symbols.items()}
        self.word_of = {token: word for word, token in vocabulary.words.items()} | self.symbol_of

    def _symbols(self, ids: Array) -> list[str]:
        return list(map(self.symbol_of.get, ids.tolist(), repeat(FILLER)))

    def __call__(self, row: Row) -> None:
        ids, cell, strict = (
            row["input_ids"],
            Cell(row["seq_len"], row["variant"]),
            self.config.strict,
        )
        need(cell in self.config.cells, f"seq_len and variant must belong to {self.config.name}")
        need(len(ids) == cell.length, "input_ids must hold seq_len tokens")
        need(ids[: len(self.bos)].tolist() == self.bos, "a row must open with the tokenizer's BOS")
        prefix = f"{'arith-strict' if strict else 'arith'}/seq{cell.length}/{cell.variant}/"
        named = re.fullmatch(prefix + r"(train|validation|test)/\d{5,}", row["id"])
        need(named and named[1] == row["split"], "id must name the row's rung, variant and split")
        try:
            meta = json.loads(row["meta"])
            glued = str(meta["glued"])
        except (ValueError, TypeError, KeyError):
            raise ValueError("meta must be a JSON object that holds glued") from None

        tail = " ".join(self._symbols(ids[-TAIL_WINDOW:]))
        ending = re.search(r"(Q (eval|match|sub)([ \d.]*)) A ([- \d.]+) END$", tail)
        if not ending:
            raise ValueError("a row must end with a query, A, the answer and END")
        query, word, asked, answer = ending.groups()
        context = ids[len(self.bos) : len(ids) - len(ending[0].split())]
        expressions = self._check_context(context, row["context"], cell.expressions)
        if self.config.evidence == "removed":
            need(expressions[0] == FILLER * len(glued), "filler must replace the first expression")
            expressions[0] = glued
        first = parse_expressions(expressions, 6 if strict else 3)
        if strict:
            need(16 <= len(first.values) <= 32, "a strict first expression has 16 to 32 operators")
            shapeless = re.sub(r"[\]}]", ")", re.sub(r"[\[{]", "(", expressions[0]))
            home = SPLITS[zlib.crc32(shapeless.encode()) % 3]
            need(home == row["split"], f"this first expression belongs to the {home} split")

        task = TASK_OF_WORD[word]
        numbers, bits, task_meta = self._solve(task, asked.replace(" ", ""), first, cell)
        gold = " ".join(".".join(map(str, numbers)))
        need(answer == gold, f"the answer to {query!r} must be {gold!r}, not {answer!r}")
        answer_end, evidence_end = len(ids) - 1, len(self.bos) + len(expressions[0])
        answer_start = answer_end - len(gold.split())
        expected = {
            "family": "arith",
            "task": task,
            "rung": f"seq{cell.length}",
            "n_tokens": cell.length,
            "query": query,
            "answer": answer,
            "answer_start": answer_start,
            "answer_end": answer_end,
            "evidence_end": evidence_end,
            "gap": answer_start - evidence_end,
            "prize_bits": np.float32(STRICT_PRIZE_BITS[task] if strict else bits),
        }
        for name, value in expected.items():
            if row[name] != value:
                raise ValueError(f"{name} must be {value}, not {row[name]}")
        described = task_meta | {
            "glued": expressions[0],
            "max_depth": 6 if strict else 3,
            "n_internal": len(first.values),
            "n_items": cell.expressions,
            "root_value": first.values[-1],
            "shortcut": task == "eval",
        }
        if meta != described:
            raise ValueError(f"meta must be {json.dumps(described, sort_keys=True)}")
        need(row["text"] == f"{row['context']} {ending[0]}", "text must spell input_ids")
        labels = np.full_like(ids, IGNORED_LABEL)
        labels[answer_start:answer_end] = ids[answer_start:answer_end]
        need(np.array_equal(row["labels"], labels), "labels must be -100 outside the answer")
        mask = row["attention_mask"]
        need(len(mask) == len(ids) and (mask == 1).all(), "attention_mask must be all 1")

    def _check_context(self, ids: Array, text: str, count: int) -> list[str]:
        """Check the filler and the text, and return the expressions, without spaces."""
        dots = np.flatnonzero(ids == self.dot)
        need(len(dots) == count, f"the context must hold {count} expressions, each ended by a dot")
        head = int(dots[-1]) + 1
        opening, filler = ids[: head + FILLER_WORDS].tolist(), ids[head:]
        cycle = set(opening[head:])
        need(
            len(cycle) == len(opening) - head
            and cycle.isdisjoint(self.symbol_of)
            and np.array_equal(filler[FILLER_WORDS:], filler[:-FILLER_WORDS]),
            f"the filler must be a cycle of {FILLER_WORDS} different words",
        )
        words = text[: 40 * len(opening)].split(" ", len(opening))[: len(opening)]
        spelled = list(map(self.word_of.get, opening, words))
        cycles, spare = divmod(len(filler), FILLER_WORDS)
        parts = [*spelled[:head], *[" ".join(spelled[head:])] * cycles, *spelled[head:][:spare]]
        need(len(words) == len(opening) and text == " ".join(parts), "context must spell input_ids")
        return "".join(self._symbols(ids[: head - 1])).split(".")

    def _solve(
        self, task: str, asked: str, tree: Tree, cell: Cell
    ) -> tuple[list[int], float, dict[str, Any]]:
        """The answer's numbers, the bits that `default` claims for them, and the task's meta."""
        if task == "eval":
            need(not asked, "an eval query must be 'Q eval'")
            return tree.values[-1:], len(str(tree.values[-1])) * math.log2(10), {}
        if task == "match" and not self.config.strict:
            need(asked == "0", "a match query must be 'Q match 0'")
            meta = {"opener_pos": 0, "closer_pos": tree.closers[0]}
            return tree.closers[:1], math.log2(cell.length), meta
        count = min(len(tree.values), 4 if self.config.strict or cell.expressions >= 16 else 2)
        need(re.fullmatch(rf"(\d+\.){{{count}}}", asked), f"the query must list {count} indices")
        picks = [int(index) for index in asked.split(".")[:-1]]
        distinct_nodes = len(set(picks)) == count and max(picks) < len(tree.values)
        need(distinct_nodes, "the query must name different nodes of the first expression")
        if task == "match":
            pairs = [{"ordinal": pick, "closer_pos": tree.closers[pick]} for pick in picks]
            return [tree.closers[pick] for pick in picks], 0, {"pairs": pairs}
        nodes = [{"index": pick, "value": tree.values[pick]} for pick in picks]
        return [tree.values[pick] for pick in picks], count * math.log2(199), {"nodes": nodes}
