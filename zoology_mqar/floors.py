"""What a baseline earns if it never reads the key that a query asks for.

In the original order, early records tend to get near slots, so a query's place hints at its value.
A value's *rank* is its place among the N values in force, in the order in which they were written.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from synthsets.arrays import Array
from synthsets.zoology_mqar.config import ZoologyMqarConfig
from synthsets.zoology_mqar.generate import generate_rows

# The shares of the queries that an order rule may answer with the first value, or with the last.
END_SHARES = np.linspace(0, 0.5, 9)
SIMULATED_QUERIES = 2**19
SIMULATED_BATCHES = 8
SIMULATION_SEED = 1_000_003
# More slots only weaken the hint, so a longer row is simulated with this many for each query.
MAX_SLOTS_PER_QUERY = 16


def ranks_of(value_positions: Array) -> Array:
    """Return the rank of the value that each query asks for. Both arrays are (rows, N)."""
    return value_positions.argsort(axis=1).argsort(axis=1)


def _order_rules(pairs: int, updates: int) -> Array:
    """Return the rank that each rule guesses for each query, as (rules, N).

    A rule gives the first value to the first few queries and the last value to the last few, and
    runs evenly through the values between. It leaves out the updates, which come in random order.
    """
    last_rank = max(0, pairs - updates - 1)
    places = np.linspace(0, 1, pairs)
    rules = [np.arange(pairs)]
    for head, tail in product(END_SHARES, repeat=2):
        rules.append(np.rint(np.interp(places, [head, 1 - tail], [0, last_rank])).astype(int))
    return np.stack(rules)


def _best_rule(rules: Array, ranks: Array) -> Array:
    """Return the rule that guesses the most of these ranks, or the first of several such."""
    pairs = rules.shape[1]
    # Counting pairs of a query and a rank is far quicker than running each rule on each row.
    query_offsets = pairs * np.arange(pairs)
    seen = np.sort(ranks + query_offsets, axis=None)
    guessed = rules + query_offsets
    hits = seen.searchsorted(guessed, "right") - seen.searchsorted(guessed, "left")
    return np.asarray(rules[hits.sum(axis=1).argmax()])


def guess_ranks(ranks: Array, updates: int) -> Array:
    """Guess the ranks of each half of the rows, by the rule that is best on the other half."""
    rules = _order_rules(ranks.shape[1], updates)
    guesses = np.empty_like(ranks)
    guesses[::2] = _best_rule(rules, ranks[1::2])
    guesses[1::2] = _best_rule(rules, ranks[::2])
    return guesses


def commonest_shares(targets: Array) -> Array:
    """Return what each row's commonest value earns. It is 1/N, unless updates repeat a value."""
    rows, pairs = targets.shape
    values = np.sort(targets, axis=1)
    starts_run = np.ones((rows, pairs), bool)
    starts_run[:, 1:] = values[:, 1:] != values[:, :-1]
    run_starts = np.maximum.accumulate(np.where(starts_run, np.arange(pairs), 0), axis=1)
    return np.asarray((np.arange(1, pairs + 1) - run_starts).max(axis=1) / pairs)


@lru_cache(256)
def _simulate(name: str, power: float, updates: int, key_tokens: int) -> float:
    """Return the accuracy of the best order rule, on rows that have a seed of their own."""
    config = ZoologyMqarConfig(
        name=name, rows=0, seed=SIMULATION_SEED, power=power, updates=updates, key_tokens=key_tokens
    )
    rows = max(SIMULATED_BATCHES, SIMULATED_QUERIES // config.shape.pairs)
    batches = []
    for indices in np.array_split(np.arange(rows), SIMULATED_BATCHES):
        _, positions, _, distances = generate_rows(config, "train", indices)
        batches.append(ranks_of(positions - distances))
    ranks = np.concatenate(batches)
    return float((guess_ranks(ranks, updates) == ranks).mean())


def sequence_floors(config: ZoologyMqarConfig, targets: Array) -> Array | float:
    """Return the floor of rows of this config: one number for all, or one for each."""
    shape = config.shape
    floor = 1 / shape.pairs
    if config.order == "original" and config.power < 1 and shape.updates < shape.pairs:
        slots = min(shape.slots, MAX_SLOTS_PER_QUERY * shape.pairs)
        name = f"L{shape.records_end + shape.width * slots}-N{shape.pairs}-V{shape.vocabulary}"
        floor = max(floor, _simulate(name, config.power, shape.updates, shape.key_tokens))
    return np.maximum(floor, commonest_shares(targets)) if shape.updates else floor
