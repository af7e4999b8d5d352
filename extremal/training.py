"""The game's datasets, in the forms that TRL's trainers take. Nothing here imports TRL."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from datasets import Dataset

from synthsets.arrays import Row
from synthsets.checks import check_choice, check_integer
from synthsets.extremal import hard
from synthsets.extremal.builder import Extremal
from synthsets.extremal.config import REPAIRS, ROOTS
from synthsets.extremal.environment import conversation, opening, tool_schemas
from synthsets.extremal.generate import exclusions_of, witnesses_of
from synthsets.extremal.prompts import Action, answered, parse_reply, prompt
from synthsets.extremal.repairs import choose_roots, repair_row
from synthsets.extremal.roots import Roots
from synthsets.extremal.sampling import sample_roots
from synthsets.extremal.sets import canonical

StateTest = Callable[[list[int]], bool]


def _builder(config: str, split: str | None, options: dict[str, Any]) -> Extremal:
    if split is not None:
        check_choice("split", split, hard.SPLITS)
        if options.get("rows") is not None:
            raise ValueError("rows would keep only the smallest n; with a split, leave it out")
    return Extremal.recipe(config, **options)


def _all_rows(builder: Extremal) -> pa.Table:
    return builder.table("train", range(builder.num_rows("train")))


def _exclusion_test(builder: Extremal) -> StateTest:
    # At any n: a root of one n is a root, or a state on the way, of its neighbours too.
    excluded = exclusions_of(builder.config.seed_of("train"), builder.sources)
    orbits = {canonical(row["state"]) for row in excluded}
    return lambda state: canonical(state) in orbits


def _as_dataset(rows: list[dict[str, Any]], **keywords: Any) -> Dataset:
    if not rows:
        raise ValueError("no rows are left once the excluded states are out; raise max_n or rows")
    return Dataset.from_list(rows, **keywords)


def _roots(builder: Extremal, split: str | None) -> pa.Table:
    roots = (
        hard.hard_roots(Roots(witnesses_of(builder.sources)), split)
        if split
        else _all_rows(builder)
    )
    is_excluded = _exclusion_test(builder)
    return roots.filter(~np.fromiter(map(is_excluded, roots["state"].to_pylist()), bool))


def root_dataset(count: int = 1000, *, split: str | None = None, **options: Any) -> Dataset:
    """`count` roots for `GameEnvironment`, as `prompt`, `n`, `state`, `optimal_size` and `floor`.

    The `split` "train" or "test" deals the hard game, whose rows have `turns` too. With none, any
    root is dealt, and the floor is 1: there is time to clear the set and recite another.
    Each n is equally likely. No root is a translation or reflection of one in the exclusions
    under the same `options`, which are the corpus's; `seed` decides the draw too.
    """
    count, builder = check_integer("count", count, 1), _builder(ROOTS, split, options)
    kept, optimal = _roots(builder, split), witnesses_of(builder.sources)
    drawn = sample_roots(kept, count, builder.config.seed_of("train")) if len(kept) else []
    for root in drawn:
        root["floor"] = hard.floor_of(root["state"], optimal[root["n"] - 1]) if split else 1.0
    return _as_dataset([{"prompt": opening(), **root} for root in drawn])


def _repairs(builder: Extremal, split: str | None) -> list[Row]:
    if split is None:
        return list(_all_rows(builder).to_pylist())
    roots, dealt = Roots(witnesses_of(builder.sources)), _roots(builder, split).to_pylist()
    turns = {(root["n"], root["root_index"]): root["turns"] for root in dealt}
    chosen = choose_roots(roots, [], builder.config.seed_of("train"), turns)
    return [repair_row(roots, *place, turns[place]) for place in chosen]


def _as_replies(repair: Row, done: bool, is_excluded: StateTest) -> Iterator[dict[str, Any]]:
    n, target, moves = repair["n"], repair["target"], repair["moves"]
    last = prompt(n, target, repair["horizon"] - len(moves))
    for move in [*moves, *[{"messages": answered(last, Action("DONE")), "state": target}] * done]:
        if not is_excluded(move["state"]):
            yield {"messages": move["messages"], "n": n, "state": move["state"]}


def _as_tool_calls(repair: Row, done: bool, is_excluded: StateTest) -> Iterator[dict[str, Any]]:
    target, moves = repair["target"], repair["moves"]
    if not any(map(is_excluded, [*(move["state"] for move in moves), target])):
        root = {"n": repair["n"], "state": repair["initial"], "optimal_size": len(target)}
        root["turns"] = repair["horizon"]
        actions = [*(parse_reply(move["action"]) for move in moves), *[Action("DONE")] * done]
        yield {"messages": conversation(root, actions), **root}


def repair_dataset(
    done: bool = True, *, split: str | None = None, tools: bool = False, **options: Any
) -> Dataset:
    """The repairs for `SFTTrainer`, a move to a row: `messages`, `n`, `state` and `trajectory`.

    With `tools` a row is a whole game of `GameEnvironment`, as tool calls, and also has `tools`,
    `optimal_size` and `turns`. `split` takes the repairs from that split of the hard game. `done`
    ends each trajectory with a DONE. No state is a translation or reflection of one in the
    exclusions under the same `options`, which are the corpus's.
    """
    if tools and not hasattr(datasets, "Json"):  # Arrow would give every message every key
        raise ValueError(f"tool calls need datasets 4.7 or newer, not {datasets.__version__}")
    builder = _builder(REPAIRS, split, options)
    is_excluded, rows_of = _exclusion_test(builder), _as_tool_calls if tools else _as_replies
    rows = [
        row | {"trajectory": trajectory}
        for trajectory, repair in enumerate(_repairs(builder, split))
        for row in rows_of(repair, bool(done), is_excluded)
    ]
    if not tools:
        return _as_dataset(rows)
    schemas = {"tools": json.dumps(tool_schemas())}
    return _as_dataset([row | schemas for row in rows], on_mixed_types="use_json")
