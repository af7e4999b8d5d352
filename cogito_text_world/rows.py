"""Makes the columns of a batch of rows. Token ids and strings are made only on request."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.properties import cached_property
from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array, list_offsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import CogitoTextWorldConfig, relations_of_a_person
from synthsets.cogito_text_world.render import TokenColumns, write_rows
from synthsets.cogito_text_world.stories import StoryFile
from synthsets.cogito_text_world.worlds import SPOTS_PER_WORLD, Plan, sample_worlds
from synthsets.rng.counted import stream_key

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "task": pa.string(),
        "evidence": pa.string(),
        "ask": pa.string(),
        "world": pa.int64(),
        "seq_len": pa.int32(),
        "cast": pa.int32(),
        "steps": pa.int32(),
        "form": pa.int32(),  # the number of the facts' template
        "input_ids": pa.list_(pa.int32()),
        "labels": pa.list_(pa.int32()),
        "answer_start": pa.int32(),
        "text": pa.string(),
        "question": pa.string(),
        "prefix": pa.string(),
        "answer": pa.string(),
        "candidates": pa.list_(pa.string()),
        "candidate_ids": pa.list_(pa.int32()),
        "floor": pa.float64(),
        "depth": pa.float64(),
    }
)
TASK_NAMES = np.array(lang.TASKS, object)


def make_plan(config: CogitoTextWorldConfig, split: str) -> Plan:
    shape = config.shape
    seed = config.seed_of(split)
    paraphrase = shape.set_name == "paraphrase"
    stream_name = "id" if paraphrase else shape.set_name  # The two sets have the same worlds.
    keys = [
        stream_key("cogito-text-world-v1", seed, stream_name, split, task) for task in lang.TASKS
    ]

    bounds = np.zeros((len(lang.TASKS), 4), np.int64)
    max_entities = 0
    max_facts = 0
    for task, (cast, steps) in shape.difficulties.items():
        bounds[lang.TASKS.index(task)] = (cast.min, cast.max, steps.min, steps.max)
        # This covers the candidates of every task, and the spots of `count`.
        values = max(cast.max, steps.max + 1, len(lang.NUMBERS) + SPOTS_PER_WORLD)
        kinds = cast.max * steps.max if task == "deduce" else 0
        max_entities = max(max_entities, cast.max + values + kinds)
        max_facts = max(max_facts, cast.max * len(relations_of_a_person(task, steps.max)))
    return Plan(
        keys=np.array(keys),
        bounds=bounds,
        reserved_names=shape.is_test_set,
        paraphrase=paraphrase,
        ask_other=config.ask == "other",
        max_entities=max_entities,
        max_facts=max_facts,
    )


@lru_cache(maxsize=4)
def _token_texts(entries: tuple[str, ...]) -> Texts:
    return Texts.of(["", "", *entries[2:]])  # Padding and BOS have no text.


class Batch:
    """The worlds at some indices of a split, and the columns that are made from them."""

    def __init__(
        self,
        config: CogitoTextWorldConfig,
        story_file: StoryFile,
        plan: Plan,
        split: str,
        indices: Array,
    ) -> None:
        self.config = config
        self.story_file = story_file
        self.plan = plan
        self.split = split
        self.rows = np.arange(len(indices))
        # The config's tasks take turns, row by row.
        config_tasks = np.flatnonzero(plan.bounds[:, 0])
        self.world_numbers, turns = np.divmod(indices, len(config_tasks))
        self.worlds = sample_worlds(plan, config_tasks[turns], self.world_numbers)
        self.headers = self.worlds.headers
        self.tasks = TASK_NAMES[self.headers["task"]].tolist()

    def write_tokens(self, length: int, remove_facts: bool) -> TokenColumns:
        if self.config.shape.is_test_set:
            stories = self.story_file.test_stories
        else:
            stories = self.story_file.train_stories
        if stories is None:
            raise ValueError("these stories are only a manifest's record; give the file's path")
        keys = self.plan.keys
        return write_rows(self.worlds, self.world_numbers, keys, length, remove_facts, stories)

    @cached_property
    def tokens(self) -> TokenColumns:
        return self.write_tokens(self.config.shape.length, self.config.evidence == "removed")

    @property
    def floors(self) -> Array:
        # No two people have the same answer, so a guess that ignores the name earns 1 / cast.
        return np.asarray(1 / self.headers["cast"])

    def decode(self, ids: Array) -> pa.Array:
        """Return a string for each row of ids."""
        texts = _token_texts(self.story_file.entries)
        return pc.ascii_ltrim(fill(BLANK * ids.shape[1], texts, ids), " ")

    def _entity_texts(self, field: str) -> pa.Array:
        """Return the text of the entity that this field of each header points to."""
        return self.decode(self.worlds.entities[self.rows, self.headers[field]])

    @cached_property
    def _questions_and_prefixes(self) -> list[list[str]]:
        names = self._entity_texts("asked").to_pylist()
        spots = self._entity_texts("spot").to_pylist()
        settings = self.headers[["template_number", "steps"]].tolist()
        pairs = []
        for task, (number, steps), name, spot in zip(
            self.tasks, settings, names, spots, strict=True
        ):
            templates = lang.question_and_prefix(task, number, steps)
            pairs.append([lang.fill_template(text, {"N": name, "S": spot}) for text in templates])
        return pairs

    @cached_property
    def _candidate_entities(self) -> Array:
        """The candidates of every row in turn, each row's sorted by their first token."""
        entities = self.worlds.entities
        past_cast = np.arange(entities.shape[1]) - self.headers["cast"][:, None]
        is_candidate = (past_cast >= 0) & (past_cast < self.headers["candidate_count"][:, None])
        rows, indices = np.nonzero(is_candidate)
        candidates = entities[rows, indices]
        return np.asarray(candidates[np.lexsort((candidates[:, 0], rows))])

    def _candidate_lists(self, values: Any) -> pa.Array:
        """Group one value for each of `_candidate_entities` into a list for each row."""
        return pa.ListArray.from_arrays(list_offsets(self.headers["candidate_count"]), values)

    def _ids(self) -> list[str]:
        shape = self.config.shape
        return [
            f"{shape.set_name}/seq{shape.length}/{task}/{self.split}/{number}"
            for task, number in zip(self.tasks, self.world_numbers.tolist(), strict=True)
        ]

    def columns(self, names: Collection[str]) -> dict[str, Any]:
        config = self.config
        headers = self.headers
        count = len(self.rows)
        makers: dict[str, Callable[[], Any]] = {
            "id": self._ids,
            "task": lambda: self.tasks,
            "evidence": lambda: [config.evidence] * count,
            "ask": lambda: [config.ask] * count,
            "world": lambda: self.world_numbers,
            "seq_len": lambda: np.full(count, config.shape.length, np.int32),
            "cast": lambda: headers["cast"].astype(np.int32),
            "steps": lambda: headers["steps"].astype(np.int32),
            "form": lambda: headers["template_number"].astype(np.int32),
            "input_ids": lambda: self.tokens.input_ids,
            "labels": lambda: self.tokens.labels,
            "answer_start": lambda: self.tokens.answer_start,
            "text": lambda: self.decode(self.tokens.input_ids),
            "question": lambda: [question for question, _ in self._questions_and_prefixes],
            "prefix": lambda: [prefix for _, prefix in self._questions_and_prefixes],
            "answer": lambda: self._entity_texts("answer"),
            "candidates": lambda: self._candidate_lists(self.decode(self._candidate_entities)),
            "candidate_ids": lambda: self._candidate_lists(self._candidate_entities[:, 0].copy()),
            "floor": lambda: self.floors,
            "depth": lambda: self.worlds.positions[self.rows, headers["first_evidence"]],
        }
        return {name: makers[name]() for name in names}
