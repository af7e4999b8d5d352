"""What an ideal observer, unsure of the variant, believes after each prefix."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.metaothello.positions import Trace, checked_games, token_masks, trace
from synthsets.metaothello.variants import (
    PAD_TOKEN,
    SLOTS,
    VOCABULARY,
    IllegalMove,
    variant_named,
)
from synthsets.seeds import derive

CANDIDATES_PER_ROUND = 1024
BARREN_ROUNDS_ALLOWED = 50


def _names(variants: str | Sequence[str]) -> list[str]:
    names = [variants] if isinstance(variants, str) else list(variants)
    if not names or len(set(names)) != len(names):
        raise ValueError(f"variants must be one or more different names, not {variants!r}")
    return names


def _choices(options: Array) -> Array:
    return np.asarray(np.maximum(np.bitwise_count(options), 1), np.float64)


def _weigh(games: Array, names: list[str]) -> tuple[Array, list[Trace]]:
    traces = [trace(games, name) for name in names]
    slots = games.shape[1]
    last_to_fail = np.max([traced.first_illegal for traced in traces], axis=0)
    if (last_to_fail < slots).any():
        game = int(np.argmax(last_to_fail < slots))
        reason = f"the game up to here is legal in none of {', '.join(names)}"
        raise IllegalMove(game, int(last_to_fail[game]), reason)
    # At worst 64 ** -60, which float64 holds, so no logarithms are needed.
    likelihoods = np.stack(
        [
            np.cumprod(1 / np.where(games == PAD_TOKEN, 1, _choices(traced.options[:, :-1])), 1)
            * (np.arange(slots) < traced.first_illegal[:, None])
            for traced in traces
        ],
        axis=-1,
    )
    return likelihoods / likelihoods.sum(axis=-1, keepdims=True), traces


def posterior(seqs: ArrayLike, variants: str | Sequence[str]) -> Array:
    """P(variant | slots 0 to t) from a uniform prior: float64 (games, T, variants)."""
    return _weigh(checked_games(seqs), _names(variants))[0]


def next_move_distribution(seqs: ArrayLike, variants: str | Sequence[str]) -> Array:
    """P(token of slot t + 1 | slots 0 to t): float64 (games, T, 66), all zero on padding."""
    games, names = checked_games(seqs), _names(variants)
    weights, traces = _weigh(games, names)
    mixture = np.zeros((*games.shape, VOCABULARY))
    for number, (name, traced) in enumerate(zip(names, traces, strict=True)):
        options = traced.options[:, 1:]
        each = weights[..., number] / _choices(options) * (games != PAD_TOKEN)
        mixture += token_masks(options, name) * each[..., None]
    return mixture


def _next_placements(games: Array, variant: str) -> Array:
    options = trace(games, variant).options[:, -1]
    return np.asarray(token_masks(options, variant) & (options != 0)[:, None])


def _shared_walks(names: list[str], length: int, diverging: bool, seed: int) -> Array:
    draws = np.random.PCG64(seed).random_raw((CANDIDATES_PER_ROUND, length))
    games = np.empty((CANDIDATES_PER_ROUND, 0), np.int32)
    for slot in range(length):
        shared = _next_placements(games, names[0]) & _next_placements(games, names[1])
        alive = shared.any(axis=1)
        games, draws, ranks = games[alive], draws[alive], shared[alive].cumsum(axis=1)
        pick = draws[:, slot] % ranks[:, -1].astype(np.uint64)
        games = np.column_stack([games, (ranks <= pick[:, None]).sum(axis=1).astype(np.int32)])
    if diverging:
        first, second = (_next_placements(games, name) for name in names)
        games = games[(first & ~second).any(axis=1) & (second & ~first).any(axis=1)]
    return games


def ambiguous_prefixes(
    variants: Sequence[str], length: int, count: int, *, seed: int = 0, diverging: bool = False
) -> Array:
    """Prefixes without passes that are legal in both of two variants: int32 (count, length).

    Each token is uniform among those legal in both, so prefixes can repeat. With `diverging`,
    each variant then has a legal move that the other lacks.
    """
    names = _names(variants)
    if len(names) != 2:
        raise ValueError(f"variants must be two names, not {variants!r}")
    for name in names:
        variant_named(name)
    check_integer("length", length, 1, SLOTS)
    check_integer("count", count, 0)
    check_integer("seed", seed, 0)
    rounds, found = [np.empty((0, length), np.int32)], 0
    while found < count:
        stream = derive("metaothello-ambiguous", *names, length, seed, len(rounds))
        rounds.append(_shared_walks(names, length, diverging, stream))
        found += len(rounds[-1])
        if not found and len(rounds) > BARREN_ROUNDS_ALLOWED:
            kind = "diverging prefix" if diverging else "prefix"
            tries = BARREN_ROUNDS_ALLOWED * CANDIDATES_PER_ROUND
            raise ValueError(
                f"{tries:,} tries found no {kind} of {length} moves that is legal in both "
                f"{names[0]} and {names[1]}"
            )
    return np.concatenate(rounds)[:count]
