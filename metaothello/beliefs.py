"""What an ideal observer, unsure of the variant, believes after each prefix."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.containers import as_array
from synthsets.metaothello import engine
from synthsets.metaothello.positions import Trace, token_masks, trace
from synthsets.metaothello.tokens import OneVariant, checked_games, listed_variants
from synthsets.metaothello.variants import (
    BUILT_IN,
    PAD_TOKEN,
    SLOTS,
    IllegalMove,
    label_of,
    variant_named,
)
from synthsets.seeds import derive

CANDIDATES_PER_ROUND = 1024
BARREN_ROUNDS_ALLOWED = 50


def _candidates(variants: OneVariant | Sequence[OneVariant]) -> list[OneVariant]:
    listed = listed_variants(variants)
    names = listed if isinstance(listed, list) else [listed]
    vocabularies = {variant_named(name).vocabulary for name in names}
    if not names or len(set(names)) != len(names):
        raise ValueError(f"variants must be one or more different variants, not {variants!r:.200}")
    if len(vocabularies) > 1:
        raise ValueError(f"{', '.join(map(label_of, names))} differ in their number of tokens")
    return names


def _checked_prior(prior: ArrayLike | None, count: int) -> Array:
    weights = np.ones(count) if prior is None else as_array("prior", prior).astype(np.float64)
    if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise ValueError(
            f"prior must be {count} finite weights, one for each variant, none negative and not "
            f"all 0, not {prior!r:.80}"
        )
    return np.asarray(weights / weights.max())


def _choices(options: Array) -> Array:
    counts = np.empty(options.shape)
    engine.count_choices(options.ravel(), counts.reshape(-1))
    return counts


def _weigh(
    games: Array, names: list[OneVariant], prior: ArrayLike | None
) -> tuple[Array, list[Trace]]:
    weights = _checked_prior(prior, len(names))
    traces = [trace(games, name) for name in names]
    slots = games.shape[1]
    possible = np.flatnonzero(weights)
    last_to_fail = np.max([traces[number].first_illegal for number in possible], axis=0)
    if (last_to_fail < slots).any():
        game = int(np.argmax(last_to_fail < slots))
        labels = ", ".join(label_of(names[number]) for number in possible)
        reason = f"the game up to here is legal in none of {labels}"
        raise IllegalMove(game, int(last_to_fail[game]), reason)
    # At worst 64 ** -60, which float64 holds, so no logarithms are needed.
    joint = weights * np.stack(
        [
            np.cumprod(1 / np.where(games == PAD_TOKEN, 1, _choices(traced.options[:, :-1])), 1)
            * (np.arange(slots) < traced.first_illegal[:, None])
            for traced in traces
        ],
        axis=-1,
    )
    return joint / joint.sum(axis=-1, keepdims=True), traces


def posterior(
    seqs: ArrayLike, variants: OneVariant | Sequence[OneVariant], *, prior: ArrayLike | None = None
) -> Array:
    """P(variant | slots 0 to t): float64 (games, T, variants).

    `prior` holds a weight for each variant, as `synthsets.mix` takes them; they are equal if None.
    """
    return _weigh(checked_games(seqs), _candidates(variants), prior)[0]


def next_move_distribution(
    seqs: ArrayLike, variants: OneVariant | Sequence[OneVariant], *, prior: ArrayLike | None = None
) -> Array:
    """P(token of slot t + 1 | slots 0 to t): float64 (games, T, vocabulary).

    It is all zero where no move follows: on padding, and at the end of a game without passes.
    `prior` is as for `posterior`.
    """
    games, names = checked_games(seqs), _candidates(variants)
    weights, traces = _weigh(games, names, prior)
    first = variant_named(names[0])
    if not first.writes_passes:  # that a move follows rules out the variants whose game is over
        weights *= np.stack([traced.options[:, 1:] != 0 for traced in traces], axis=-1)
        total = weights.sum(axis=-1, keepdims=True)
        weights /= np.where(total, total, 1)
    mixture = np.zeros((*games.shape, first.vocabulary))
    for number, (name, traced) in enumerate(zip(names, traces, strict=True)):
        options = traced.options[:, 1:]
        each = weights[..., number] / _choices(options) * (games != PAD_TOKEN)
        mixture += token_masks(options, name) * each[..., None]
    return mixture


def _next_placements(games: Array, variant: OneVariant) -> Array:
    options = trace(games, variant).options[:, -1]
    return np.asarray(token_masks(options, variant) & (options != 0)[:, None])


def _shared_walks(names: list[OneVariant], length: int, seed: int) -> Array:
    draws = np.random.PCG64(seed).random_raw((CANDIDATES_PER_ROUND, length))
    games = np.empty((CANDIDATES_PER_ROUND, 0), np.int32)
    for slot in range(length):
        shared = _next_placements(games, names[0]) & _next_placements(games, names[1])
        alive = shared.any(axis=1)
        games, draws, ranks = games[alive], draws[alive], shared[alive].cumsum(axis=1)
        pick = draws[:, slot] % ranks[:, -1].astype(np.uint64)
        games = np.column_stack([games, (ranks <= pick[:, None]).sum(axis=1).astype(np.int32)])
    return games


def _stream_name(variant: OneVariant) -> str:
    """The same for a built-in variant, whether it is named or given."""
    names = {rules: name for name, rules in BUILT_IN.items()}
    return variant if isinstance(variant, str) else names.get(variant, repr(variant))


def ambiguous_prefixes(
    variants: Sequence[OneVariant],
    length: int,
    count: int,
    *,
    seed: int = 0,
    diverging: bool = False,
    shared_next: bool = False,
) -> Array:
    """Prefixes without passes that are legal in both of two variants: int32 (count, length).

    Each token is uniform among those legal in both, so prefixes can repeat. With `diverging`,
    each variant then has a legal move that the other lacks, and with `shared_next`, some move is
    then legal in both.
    """
    names = _candidates(variants)
    if len(names) != 2:
        raise ValueError(f"variants must be two variants, not {variants!r:.200}")
    length, count = check_integer("length", length, 1, SLOTS), check_integer("count", count, 0)
    seed, keys = check_integer("seed", seed, 0), list(map(_stream_name, names))
    rounds, found = [np.empty((0, length), np.int32)], 0
    while found < count:
        stream = derive("metaothello-ambiguous", *keys, length, seed, len(rounds))
        games = _shared_walks(names, length, stream)
        first, second = (_next_placements(games, name) for name in names)
        diverges = (first & ~second).any(axis=1) & (second & ~first).any(axis=1)
        shares = (first & second).any(axis=1)
        rounds.append(games[(diverges | (not diverging)) & (shares | (not shared_next))])
        found += len(rounds[-1])
        if not found and len(rounds) > BARREN_ROUNDS_ALLOWED:
            kind = "diverging prefix" if diverging else "prefix"
            tries = BARREN_ROUNDS_ALLOWED * CANDIDATES_PER_ROUND
            raise ValueError(
                f"{tries:,} tries found no {kind} of {length} moves that is legal in both "
                f"{' and '.join(map(label_of, names))}{', with a shared next move' * shared_next}"
            )
    return np.concatenate(rounds)[:count]
