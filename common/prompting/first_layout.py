"""Version 1 of the layout, whose text never changes: the evidence, then a cycle of words."""

import json
import math
from itertools import cycle, islice
from typing import Any

import pyarrow as pa

from synthsets.arrays import Array
from synthsets.prompting.layout import Layout, paragraphs
from synthsets.prompting.protocol import Question
from synthsets.prompting.window import spare_tokens


class FirstLayout(Layout[Question]):
    VERSION, PROSE_TOKENS = 1, 32
    SCHEMA = pa.schema(
        {
            **dict.fromkeys(("corpus", "config", "id", "task", "prompt", "answer"), pa.string()),
            "floor": pa.float64(),
            "meta": pa.string(),
        }
    )

    def posed(self, indices: Array) -> list[Question]:
        return self.corpus.make_questions(self.split, indices)

    def solved(self, count: int) -> list[Question]:
        return self.corpus.make_examples(self.split, count)

    def window(self, posed: Question) -> int | None:
        return posed.padding.window if posed.padding else None

    def bare(self, posed: Question, filler: str = "") -> str:
        shots = [
            f"Example {number}:\n{each.evidence}\n{each.request}\nReply: {each.answer}"
            for number, each in self.shots_for(posed, lambda q: (q.evidence, q.request))
        ]
        heading = "Your task, which shares no facts with the examples:\n" * bool(shots)
        return paragraphs(
            posed.instructions, *shots, heading + posed.evidence, filler, posed.request
        )

    def fitted(self, posed: Question) -> str:
        assert posed.padding
        (window, words), room = posed.padding, self.room(posed)
        spare = spare_tokens(posed.id, window, self.counter.prompt(self.bare(posed)), room)
        tokens_per_word = self.counter.remembered(" ".join([*words] * 16)) / (16 * len(words))
        # Aiming a cycle's unevenness short means that the first try nearly always fits.
        count = int(spare / tokens_per_word) - 16
        while True:
            filler = " ".join(islice(cycle(words), max(0, count)))
            text = self.bare(posed, filler and f"Filler, to be ignored: {filler}")
            if (excess := self.counter.prompt(text) + room - window) <= 0:
                return text
            count -= math.ceil(excess / tokens_per_word) + 16

    def columns(self, posed: Question) -> dict[str, Any]:
        return {"meta": json.dumps(self.meta(posed))}
