"""Version 2 of the layout: facts spread evenly through filler, and then one question."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from synthsets.arrays import Array
from synthsets.prompting.filler import Filler, draw_filler, phrase_tokens
from synthsets.prompting.first_layout import FirstLayout
from synthsets.prompting.layout import Layout, paragraphs
from synthsets.prompting.protocol import Item
from synthsets.prompting.window import spare_tokens
from synthsets.seeds import derive
from synthsets.tokenizers.counting import Counter

CLOSINGS = {
    # No placeholder stands between the tags, since small models copy it as their answer.
    "chat": "Answer the question, and put the answer inside <answer></answer> tags.",
    "completion": "Answer:",
}
SLACK = 4  # tokens by which a count of single words may be short of the whole text's


@lru_cache(maxsize=16)
def _costs(counter: Counter) -> tuple[Array, int]:
    return phrase_tokens(counter.estimate), counter.prompt("")


def _depths(item: Item) -> Sequence[float]:
    """Its own, or evenly spaced from a start that differs between rows but not between lengths."""
    if item.depths:
        return item.depths
    start = derive(item.question, item.id * (len(item.facts) == 1)) % 1000 / 1000
    return [(place + start) / len(item.facts) for place in range(len(item.facts))]


class SecondLayout(Layout[Item]):
    VERSION, PROSE_TOKENS = 2, 48
    SCHEMA = pa.schema(
        [
            *FirstLayout.SCHEMA,
            ("prefix", pa.string()),
            ("choices", pa.list_(pa.string())),
            ("depth", pa.float64()),
        ]
    )

    def posed(self, indices: Array) -> list[Item]:
        return self.corpus.make_items(self.split, indices)

    def solved(self, count: int) -> list[Item]:
        return self.corpus.make_shots(self.split, count)

    def window(self, posed: Item) -> int | None:
        return posed.window

    def room(self, posed: Item) -> int:
        if self.style == "completion":
            return self.reply_tokens or posed.reply_tokens
        return super().room(posed)

    def _facts(self, item: Item) -> str:
        return (" " if item.window else "\n").join(filter(None, item.facts))

    def _shot(self, number: int, item: Item) -> str:
        reply = f"Reply: <answer>{item.answer}</answer>"
        if self.style == "completion":
            reply = " ".join(filter(None, ("Answer:", item.prefix, item.answer)))
        return f"Example {number}:\n{self._facts(item)}\nQuestion: {item.question}\n{reply}"

    def _around(self, item: Item, body: str) -> str:
        solved = self.shots_for(item, lambda each: (each.facts, each.question))
        shots = [self._shot(number, each) for number, each in solved]
        ending = f"Question: {item.question}\n{CLOSINGS[self.style]}"
        return paragraphs(item.instructions, *shots, "Your task:\n" * bool(shots) + body, ending)

    def bare(self, posed: Item) -> str:
        return self._around(posed, self._facts(posed))

    def fitted(self, posed: Item) -> str:
        """Filler is chosen by an estimate, so that the prompt is nearly always encoded once."""
        assert posed.window
        # The prefix follows a completion, and takes its room too.
        tail = f" {posed.prefix}" if self.style == "completion" else ""
        (costs, template), room = _costs(self.counter), self.room(posed)
        bare = template + self.counter.estimate(self.bare(posed) + tail) + SLACK
        spare = posed.window - room - bare
        if posed.filler:
            filler = Filler.of(posed.filler(posed.window), self.counter.estimate, spare)
        else:
            filler = draw_filler(spare, costs, posed.id, posed.question)
        facts = [fact and f" {fact}" for fact in (*posed.facts, "")]
        while True:
            pieces = zip(filler.parts(_depths(posed)), facts, strict=True)
            text = self._around(posed, "".join(map("".join, pieces)).lstrip(" "))
            taken = self.counter.prompt(text + tail)
            if not len(filler.ends):
                spare_tokens(posed.id, posed.window, taken, room)
            if taken + room <= posed.window:
                return text
            # The estimate was too low by this ratio, so the excess is brought to its scale.
            excess = (taken + room - posed.window) * (posed.window - room) / taken
            filler = filler.within(filler.ends[-1] - max(1, excess))

    def columns(self, posed: Item) -> dict[str, Any]:
        reading = {"prefix": posed.prefix, "choices": sorted(posed.choices)}
        meta = self.meta(posed) | {
            "asked": posed.asked,
            "style": self.style,
            "evidence": "removed" if posed.facts and not any(posed.facts) else "present",
            # With these, `meta` alone is enough to grade by, for a trainer that passes one label.
            "corpus": self.corpus.NAME,  # type: ignore[attr-defined]
            "answer": posed.answer,
        }
        depth = _depths(posed)[min(posed.evidence)] if posed.window and posed.facts else None
        return reading | {"depth": depth, "meta": json.dumps(meta | reading)}
