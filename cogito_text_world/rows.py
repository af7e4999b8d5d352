"""From a row's index to its columns. Strings are made only when they are asked for."""

from collections.abc import Callable, Collection
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array, list_offsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import CogitoTextWorldConfig, facts_of_a_person
from synthsets.cogito_text_world.render import write_rows
from synthsets.cogito_text_world.stories import Library
from synthsets.cogito_text_world.worlds import Plan, draw_worlds
from synthsets.rng.counted import stream_key

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "task", "evidence", "ask"), pa.string()),
        "world": pa.int64(),
        **dict.fromkeys(("seq_len", "cast", "steps", "form"), pa.int32()),
        **dict.fromkeys(("input_ids", "labels"), pa.list_(pa.int32())),
        "answer_start": pa.int32(),
        **dict.fromkeys(("text", "question", "prefix", "answer"), pa.string()),
        "candidates": pa.list_(pa.string()),
        "candidate_ids": pa.list_(pa.int32()),
        **dict.fromkeys(("floor", "depth"), pa.float64()),
    }
)


def plan_of(config: CogitoTextWorldConfig, split: str) -> Plan:
    shape, seed = config.shape, config.seed_of(split)
    drawn_as = "id" if shape.set == "paraphrase" else shape.set
    keys = [stream_key("cogito-text-world-v1", seed, drawn_as, split, task) for task in lang.TASKS]
    dials, things, facts = np.zeros((len(lang.TASKS), 4), np.int64), 0, 0
    for task, (cast, steps) in shape.dials.items():
        dials[lang.TASKS.index(task)] = *cast, *steps
        values = max(cast[1], steps[1] + 1, len(lang.NUMBERS) + 2)
        things = max(things, cast[1] + values + cast[1] * steps[1] * (task == "deduce"))
        facts = max(facts, cast[1] * len(facts_of_a_person(task, steps[1])))
    settings = shape.set != "train", shape.set == "paraphrase", config.ask == "other"
    return Plan(np.array(keys), dials, settings, things, facts)


@lru_cache(maxsize=4)
def _texts_of(entries: tuple[str, ...]) -> Texts:
    return Texts.of(["", "", *entries[2:]])


class Batch:
    """The worlds at some indices, and what can be made of them."""

    def __init__(
        self, config: CogitoTextWorldConfig, library: Library, plan: Plan, split: str, at: Array
    ) -> None:
        self.config, self.library, self.plan, self.split = config, library, plan, split
        offered = np.flatnonzero(plan.dials[:, 0])
        self.numbers, turns = np.divmod(at, len(offered))
        self.worlds = draw_worlds(plan, offered[turns], self.numbers)
        self.about, self.rows = self.worlds.about, np.arange(len(at))
        self.tasks = list(map(lang.TASKS.__getitem__, self.about["task"].tolist()))

    def written(self, length: int, removed: bool) -> tuple[Array, Array, Array]:
        if not self.library.sides:
            raise ValueError("these stories are only a manifest's record; give the file's path")
        stories = self.library.sides[self.config.shape.set != "train"]
        return write_rows(self.worlds, self.numbers, self.plan.keys, length, removed, stories)

    @cached_property
    def tokens(self) -> tuple[Array, Array, Array]:
        return self.written(self.config.shape.length, self.config.evidence == "removed")

    def spelled(self, ids: Array) -> pa.Array:
        """A string for each line of ids."""
        texts = _texts_of(self.library.entries)
        return pc.ascii_ltrim(fill(BLANK * ids.shape[1], texts, ids), " ")

    def _thing(self, name: str) -> pa.Array:
        return self.spelled(self.worlds.things[self.rows, self.about[name]])

    @cached_property
    def _asking(self) -> list[list[str]]:
        """Each row's question and prefix."""
        names, spots = self._thing("asked").to_pylist(), self._thing("spot").to_pylist()
        dials = zip(self.tasks, self.about[["form", "steps"]].tolist(), names, spots, strict=True)
        return [
            [lang.filled(text, {"N": name, "S": spot}) for text in lang.asking(task, *both)]
            for task, both, name, spot in dials
        ]

    @cached_property
    def _candidates(self) -> tuple[Array, Array]:
        """All the rows' lines of ids, each row's in order; and their offsets."""
        things, first = self.worlds.things, self.about["cast"][:, None]
        places = np.arange(things.shape[1]) - first
        owners, at = np.nonzero((places >= 0) & (places < self.about["values"][:, None]))
        lines = things[owners, at]
        return lines[np.lexsort((lines[:, 0], owners))], list_offsets(self.about["values"])

    def _listed(self, make: Callable[[Array], Any]) -> pa.Array:
        return pa.ListArray.from_arrays(self._candidates[1], make(self._candidates[0]))

    def columns(self, names: Collection[str]) -> dict[str, Any]:
        config, about, count = self.config, self.about, len(self.rows)
        opening = f"{config.shape.set}/seq{config.shape.length}"
        makers: dict[str, Callable[[], Any]] = {
            "id": lambda: [
                f"{opening}/{task}/{self.split}/{number}"
                for task, number in zip(self.tasks, self.numbers.tolist(), strict=True)
            ],
            "task": lambda: self.tasks,
            "evidence": lambda: [config.evidence] * count,
            "ask": lambda: [config.ask] * count,
            "world": lambda: self.numbers,
            "seq_len": lambda: np.full(count, config.shape.length, np.int32),
            "input_ids": lambda: self.tokens[0],
            "labels": lambda: self.tokens[1],
            "answer_start": lambda: self.tokens[2],
            "text": lambda: self.spelled(self.tokens[0]),
            "question": lambda: [question for question, _ in self._asking],
            "prefix": lambda: [prefix for _, prefix in self._asking],
            "answer": lambda: self._thing("answer"),
            "candidates": lambda: self._listed(self.spelled),
            "candidate_ids": lambda: self._listed(lambda lines: lines[:, 0].copy()),
            "floor": lambda: 1 / about["cast"],
            "depth": lambda: self.worlds.positions[self.rows, about["earliest"]],
        }
        return {
            name: makers[name]() if name in makers else about[name].astype(np.int32)
            for name in names
        }
