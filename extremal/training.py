"""The game's datasets, in the formats that TRL's trainers take. Nothing here imports TRL."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from datasets import Dataset

from synthsets.arrays import Row
from synthsets.checks import check_choice, check_integer
from synthsets.extremal import hard_game
from synthsets.extremal.actions import Action, parse_reply
from synthsets.extremal.builder import Extremal
from synthsets.extremal.config import REPAIRS, ROOTS
from synthsets.extremal.environment import opening_messages, tool_conversation, tool_schemas
from synthsets.extremal.generate import exclusions_of, witnesses_of
from synthsets.extremal.messages import turn_prompt, with_reply
from synthsets.extremal.repairs import choose_roots, repair_row
from synthsets.extremal.roots import Roots
from synthsets.extremal.sampling import sample_roots
from synthsets.extremal.sets import canonical

StatePredicate = Callable[[list[int]], bool]


def _make_builder(config: str, split: str | None, options: dict[str, Any]) -> Extremal:
    if split is not None:
        check_choice("split", split, hard_game.SPLITS)
        if options.get("rows") is not None:
            raise ValueError(
                "rows would keep only the smallest n; with a split, leave it out, or else pass "
                "split=None"
            )
        if options.get("max_n") is None:
            raise ValueError(
                "max_n decides at which n the train split ends and the test split begins, so give "
                "the same value, such as max_n=60, to every dataset of one experiment; or pass "
                "split=None for the game with any root"
            )
    return Extremal.recipe(config, **options)


def _all_rows(builder: Extremal) -> pa.Table:
    return builder.table("train", range(builder.num_rows("train")))


def _exclusion_predicate(builder: Extremal) -> StatePredicate:
    """Return a function that tells whether a state is in the orbit of an excluded root."""
    # This ignores n, because a root of one n is also a root or a middle state at nearby n.
    exclusions = exclusions_of(builder.config.seed_of("train"), builder.sources)
    orbits = {canonical(row["state"]) for row in exclusions}
    return lambda state: canonical(state) in orbits


def _as_dataset(rows: list[dict[str, Any]], **keywords: Any) -> Dataset:
    if not rows:
        raise ValueError("no rows are left once the excluded states are out; raise max_n or rows")
    return Dataset.from_list(rows, **keywords)


def _allowed_roots(builder: Extremal, split: str | None) -> pa.Table:
    """Return the roots that are not excluded: all of them, or a split of the hard game."""
    if split is None:
        roots = _all_rows(builder)
    else:
        roots = hard_game.hard_roots(Roots(witnesses_of(builder.sources)), split)
    is_excluded = _exclusion_predicate(builder)
    return roots.filter(~np.fromiter(map(is_excluded, roots["state"].to_pylist()), bool))


def root_dataset(count: int = 1000, *, split: str | None = "train", **options: Any) -> Dataset:
    """Sample roots, the game's starting positions, for `GameEnvironment`.

    Each n is equally likely. No root is a translation or reflection of one in the exclusions under
    the same `options`.

    Args:
        count: The number of rows.
        split: "train" or "test" selects that split of the hard game. With None, any root can be
            drawn, and the floor is 1: there are enough turns to clear the set and recite another.
        **options: The corpus's options. A split needs `max_n`, which must be the same for `train`
            and `test`. `seed` also decides the draws.

    Returns:
        A dataset with the columns `prompt`, `n`, `state`, `optimal_size` and `floor`. The hard game
            also has `turns`.

    Raises:
        ValueError: If `max_n` is missing for a split, or is too small to leave any roots.

    Examples:
        >>> from synthsets.extremal import root_dataset
        >>> root_dataset(10, max_n=30).column_names
        ['prompt', 'n', 'state', 'optimal_size', 'turns', 'floor']
    """
    count = check_integer("count", count, 1)
    builder = _make_builder(ROOTS, split, options)
    allowed = _allowed_roots(builder, split)
    witnesses = witnesses_of(builder.sources)
    roots = sample_roots(allowed, count, builder.config.seed_of("train")) if len(allowed) else []
    floors = [1.0] * len(roots) if split is None else hard_game.floors(roots, allowed, witnesses)
    return _as_dataset(
        [
            {"prompt": opening_messages(), **root, "floor": floor}
            for root, floor in zip(roots, floors, strict=True)
        ]
    )


def _repairs(builder: Extremal, split: str | None) -> list[Row]:
    """Return the rows of the repairs config, or the repairs of a split of the hard game."""
    if split is None:
        return list(_all_rows(builder).to_pylist())
    roots = Roots(witnesses_of(builder.sources))
    allowed = _allowed_roots(builder, split).to_pylist()
    turns = {(root["n"], root["root_index"]): root["turns"] for root in allowed}
    chosen = choose_roots(roots, [], builder.config.seed_of("train"), among=turns)
    return [repair_row(roots, n, root_index, turns[n, root_index]) for n, root_index in chosen]


def _reply_rows(repair: Row, done: bool, is_excluded: StatePredicate) -> Iterator[dict[str, Any]]:
    """Yield a row for each move whose state is not excluded."""
    n = repair["n"]
    moves = list(repair["moves"])
    if done:
        prompt = turn_prompt(n, repair["target"], repair["horizon"] - len(moves))
        moves.append({"messages": with_reply(prompt, Action("DONE")), "state": repair["target"]})
    for move in moves:
        if not is_excluded(move["state"]):
            yield {"messages": move["messages"], "n": n, "state": move["state"]}


def _tool_call_rows(
    repair: Row, done: bool, is_excluded: StatePredicate
) -> Iterator[dict[str, Any]]:
    """Yield one row for the whole game, unless it passes through an excluded state."""
    states = [move["state"] for move in repair["moves"]] + [repair["target"]]
    if any(map(is_excluded, states)):
        return
    root = {
        "n": repair["n"],
        "state": repair["initial"],
        "optimal_size": len(repair["target"]),
        "turns": repair["horizon"],
    }
    actions = [parse_reply(move["action"]) for move in repair["moves"]]
    if done:
        actions.append(Action("DONE"))
    yield {"messages": tool_conversation(root, actions), **root}


def repair_dataset(
    done: bool = True, *, split: str | None = "train", tools: bool = False, **options: Any
) -> Dataset:
    """Get the repairs, an expert's games from a root to an optimal set, for `SFTTrainer`.

    No state is a translation or reflection of one in the exclusions under the same `options`.

    Args:
        done: Whether to end each trajectory with a DONE.
        split: "train" or "test" takes the repairs from that split of the hard game. None takes
            those of the config `gemma4_ssset_repairs`, which cover every n.
        tools: If true, a row is a whole game of `GameEnvironment`, as tool calls. Otherwise a row
            is one move, as a JSON reply.
        **options: The corpus's options, such as `seed`. A split needs `max_n`, which must be the
            same for `train` and `test`.

    Returns:
        A dataset with the columns `messages`, `n`, `state` and `trajectory`. With `tools` it also
            has `tools`, `optimal_size` and `turns`.

    Raises:
        ValueError: If `max_n` is missing for a split or too small to leave any rows, or if `tools`
            is true and `datasets` is older than 4.7.

    Examples:
        >>> from synthsets.extremal import repair_dataset
        >>> repair_dataset(max_n=30)[-1]["messages"][-1]
        {'role': 'assistant', 'content': '{"action": "DONE"}'}
    """
    # Without the Json feature, Arrow would give every message the keys of all the others.
    if tools and not hasattr(datasets, "Json"):
        raise ValueError(f"tool calls need datasets 4.7 or newer, not {datasets.__version__}")
    builder = _make_builder(REPAIRS, split, options)
    is_excluded = _exclusion_predicate(builder)
    make_rows = _tool_call_rows if tools else _reply_rows
    rows = [
        row | {"trajectory": trajectory}
        for trajectory, repair in enumerate(_repairs(builder, split))
        for row in make_rows(repair, done, is_excluded)
    ]
    if not tools:
        return _as_dataset(rows)
    schemas = json.dumps(tool_schemas())
    return _as_dataset([row | {"tools": schemas} for row in rows], on_mixed_types="use_json")
