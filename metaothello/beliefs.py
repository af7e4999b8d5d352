"""Bayesian inference over variants: which one a game is, and which move comes next."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.containers import as_array
from synthsets.metaothello import engine
from synthsets.metaothello.inputs import OneVariant, checked_games, one_or_list
from synthsets.metaothello.positions import Trace, token_masks, trace
from synthsets.metaothello.variants import (
    BUILT_IN,
    PAD_TOKEN,
    SLOTS,
    IllegalMove,
    label_of,
    resolve_variant,
)
from synthsets.seeds import derive

# `ambiguous_prefixes` samples in rounds, and gives up if this many rounds all find nothing.
PREFIXES_PER_ROUND = 1024
MAX_EMPTY_ROUNDS = 50


def _checked_variants(variants: OneVariant | Sequence[OneVariant]) -> list[OneVariant]:
    candidates = one_or_list(variants)
    if not isinstance(candidates, list):
        candidates = [candidates]
    vocabularies = {resolve_variant(variant).vocabulary for variant in candidates}
    if not candidates or len(set(candidates)) != len(candidates):
        raise ValueError(f"variants must be one or more different variants, not {variants!r:.200}")
    if len(vocabularies) > 1:
        raise ValueError(f"{', '.join(map(label_of, candidates))} differ in their number of tokens")
    return candidates


def _checked_prior(prior: ArrayLike | None, count: int) -> Array:
    weights = np.ones(count) if prior is None else as_array("prior", prior).astype(np.float64)
    if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise ValueError(
            f"prior must be {count} finite weights, one for each variant, none negative and not "
            f"all 0, not {prior!r:.80}"
        )
    return np.asarray(weights / weights.max())


def _count_legal_moves(legal: Array) -> Array:
    counts = np.empty(legal.shape)
    engine.count_legal_moves(legal.ravel(), counts.reshape(-1))
    return counts


def _likelihood(games: Array, traced: Trace) -> Array:
    """Return the probability of each prefix under uniformly random play, as (games, T)."""
    choices = np.where(games == PAD_TOKEN, 1, _count_legal_moves(traced.legal[:, :-1]))
    is_legal_so_far = np.arange(games.shape[1]) < traced.first_illegal[:, None]
    # The product is at least 64 ** -60, which float64 holds, so no logarithms are needed.
    return np.asarray(np.cumprod(1 / choices, axis=1) * is_legal_so_far)


def _posterior_and_traces(
    games: Array, variants: list[OneVariant], prior: ArrayLike | None
) -> tuple[Array, list[Trace]]:
    weights = _checked_prior(prior, len(variants))
    traces = [trace(games, variant) for variant in variants]
    possible = np.flatnonzero(weights)
    legal_slots = np.max([traces[number].first_illegal for number in possible], axis=0)
    fits_no_variant = legal_slots < games.shape[1]
    if fits_no_variant.any():
        game = int(np.argmax(fits_no_variant))
        labels = ", ".join(label_of(variants[number]) for number in possible)
        reason = f"the game up to here is legal in none of {labels}"
        raise IllegalMove(game, int(legal_slots[game]), reason)
    joint = weights * np.stack([_likelihood(games, traced) for traced in traces], axis=-1)
    return joint / joint.sum(axis=-1, keepdims=True), traces


def posterior(
    seqs: ArrayLike, variants: OneVariant | Sequence[OneVariant], *, prior: ArrayLike | None = None
) -> Array:
    """Compute the probability of each variant, given a game's slots 0 to t.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variants: The variants to tell apart, as names or `Variant`s.
        prior: A weight for each variant, as `synthsets.mix` takes them. By default they are equal.

    Returns:
        A float64 array of the shape (games, T, variants).

    Raises:
        IllegalMove: If a game is legal in none of the variants.

    Examples:
        The move d3 is one of Classic's 4 openings, and one of DelFlank's 16.

        >>> from synthsets import metaothello as othello
        >>> seqs = othello.to_tokens([["d3"]], "classic")
        >>> othello.posterior(seqs, ["classic", "delflank"]).tolist()
        [[[0.8, 0.2]]]
    """
    probabilities, _ = _posterior_and_traces(
        checked_games(seqs), _checked_variants(variants), prior
    )
    return probabilities


def next_move_distribution(
    seqs: ArrayLike, variants: OneVariant | Sequence[OneVariant], *, prior: ArrayLike | None = None
) -> Array:
    """Compute the true probability of each token in slot t + 1, given a game's slots 0 to t.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variants: The games' variant, or the variants that they may be of, as names or `Variant`s.
        prior: A weight for each variant, as `synthsets.mix` takes them. By default they are equal.

    Returns:
        A float64 array of the shape (games, T, vocabulary). It is all zero where no move follows:
            on padding, and at the end of a game whose passes are not written.

    Raises:
        IllegalMove: If a game is legal in none of the variants.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> seqs = othello.to_tokens([["d3"]], "classic")
        >>> truth = othello.next_move_distribution(seqs, "classic")
        >>> truth[0, 0, othello.to_tokens(["c3", "a1"], "classic")].round(3).tolist()
        [0.333, 0.0]
    """
    games = checked_games(seqs)
    candidates = _checked_variants(variants)
    weights, traces = _posterior_and_traces(games, candidates, prior)
    first = resolve_variant(candidates[0])
    if not first.writes_passes:
        # Given that a move follows, the variants in which the game is over are ruled out.
        weights *= np.stack([traced.legal[:, 1:] != 0 for traced in traces], axis=-1)
        total = weights.sum(axis=-1, keepdims=True)
        weights /= np.where(total, total, 1)
    is_move = games != PAD_TOKEN
    mixture = np.zeros((*games.shape, first.vocabulary))
    for number, (variant, traced) in enumerate(zip(candidates, traces, strict=True)):
        legal = traced.legal[:, 1:]
        # Multiplying by the masks leaves 0 on padding, and on the illegal tokens.
        per_move = weights[..., number] / _count_legal_moves(legal) * is_move
        mixture += token_masks(legal, variant) * per_move[..., None]
    return mixture


def _next_placements(games: Array, variant: OneVariant) -> Array:
    """Return a mask (games, vocabulary) of the legal next tokens, without the pass."""
    legal = trace(games, variant).legal[:, -1]
    return np.asarray(token_masks(legal, variant) & (legal != 0)[:, None])


def _sample_shared_prefixes(first: OneVariant, second: OneVariant, length: int, seed: int) -> Array:
    """Sample one round of prefixes that are legal in both variants. Dead ends are dropped."""
    draws = np.random.PCG64(seed).random_raw((PREFIXES_PER_ROUND, length))
    games = np.empty((PREFIXES_PER_ROUND, 0), np.int32)
    for slot in range(length):
        shared = _next_placements(games, first) & _next_placements(games, second)
        can_continue = shared.any(axis=1)
        games = games[can_continue]
        draws = draws[can_continue]
        running_counts = shared[can_continue].cumsum(axis=1)
        rank = draws[:, slot] % running_counts[:, -1].astype(np.uint64)
        tokens = (running_counts <= rank[:, None]).sum(axis=1).astype(np.int32)
        games = np.column_stack([games, tokens])
    return games


def _seed_name(variant: OneVariant) -> str:
    """Return the variant's part of a seed. A built-in `Variant` gives the same as its name."""
    if isinstance(variant, str):
        return variant
    name_of_variant = {built_in: name for name, built_in in BUILT_IN.items()}
    return name_of_variant.get(variant, repr(variant))


def ambiguous_prefixes(
    variants: Sequence[OneVariant],
    length: int,
    count: int,
    *,
    seed: int = 0,
    diverging: bool = False,
    shared_next: bool = False,
) -> Array:
    """Sample prefixes without passes that are legal in both of two variants.

    Each token is uniform among those that are legal in both, so prefixes can repeat.

    Args:
        variants: The two variants, as names or `Variant`s.
        length: The number of moves in a prefix, from 1 to 60.
        count: The number of prefixes.
        seed: The random seed.
        diverging: Keep only prefixes after which each variant has a legal move that the other
            lacks.
        shared_next: Keep only prefixes after which some move is legal in both variants.

    Returns:
        The int32 tokens, of the shape (count, length).

    Raises:
        ValueError: If no such prefix turns up in many tries.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> othello.ambiguous_prefixes(["classic", "nomidflip"], 12, 10, diverging=True).shape
        (10, 12)
    """
    candidates = _checked_variants(variants)
    if len(candidates) != 2:
        raise ValueError(f"variants must be two variants, not {variants!r:.200}")
    first, second = candidates
    length = check_integer("length", length, 1, SLOTS)
    count = check_integer("count", count, 0)
    seed = check_integer("seed", seed, 0)
    seed_parts = ("metaothello-ambiguous", _seed_name(first), _seed_name(second), length, seed)

    batches = [np.empty((0, length), np.int32)]
    total = 0
    round_number = 0
    while total < count:
        round_number += 1
        games = _sample_shared_prefixes(first, second, length, derive(*seed_parts, round_number))
        in_first = _next_placements(games, first)
        in_second = _next_placements(games, second)
        keep = np.ones(len(games), bool)
        if diverging:
            keep &= (in_first & ~in_second).any(axis=1) & (in_second & ~in_first).any(axis=1)
        if shared_next:
            keep &= (in_first & in_second).any(axis=1)
        batches.append(games[keep])
        total += len(batches[-1])
        if not total and round_number == MAX_EMPTY_ROUNDS:
            kind = "diverging prefix" if diverging else "prefix"
            condition = ", with a shared next move" if shared_next else ""
            raise ValueError(
                f"{MAX_EMPTY_ROUNDS * PREFIXES_PER_ROUND:,} tries found no {kind} of {length} "
                f"moves that is legal in both {label_of(first)} and {label_of(second)}{condition}"
            )
    return np.concatenate(batches)[:count]
