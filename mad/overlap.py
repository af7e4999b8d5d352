"""How many different rows a config has. If they are few, test rows repeat training rows.

Rows are not equally likely, so the count is one over the chance that two of them are equal. It is
exact for copy and compress, and an estimate for the others.
"""

import math

from synthsets.mad.tasks import Task


def _log_count_of_values(pairs: float, keys: int, values: float) -> float:
    """Count the ways to give a value to each key that is met in so many pairs."""
    keys_met = 1.0 if keys == 1 else -keys * math.expm1(pairs * math.log1p(-1 / keys))
    return keys_met * math.log(values)


def _log_count_of_recall_rows(task: Task) -> float:
    noise = task.noise_percent / 100
    same_pair = (1 - noise) ** 2 / task.key_pool
    same_noise = (noise / max(1, task.noise_tokens)) ** 2
    # One slot always holds a pair, and the last slot follows from the others.
    slots = task.length // 2 - 2
    log_count = math.log(task.key_pool) - slots * math.log(same_pair + same_noise)
    # Rows with much noise have few values, so they are the likeliest to be equal.
    same_value = same_pair / task.value_pool
    pairs = 1 + slots * same_value / (same_value + same_noise)
    return log_count + _log_count_of_values(pairs, task.key_pool, task.value_pool)


def _log_count_of_fuzzy_rows(task: Task) -> float:
    key_tokens, value_tokens = task.key_tokens, task.value_tokens
    keys = min(math.perm(task.key_pool, key_tokens), 2**53)  # which a float holds
    same_value = sum(1 / math.perm(task.value_pool, size + 1) for size in range(value_tokens))
    pair_tokens = key_tokens + (value_tokens + 1) / 2
    pairs = max(1, (task.length - key_tokens - value_tokens) / pair_tokens - 0.5)
    # A training key has the size of a test key only once in `key_tokens` times.
    log_count = pairs * math.log(keys * key_tokens)
    return log_count + _log_count_of_values(pairs, keys, value_tokens**2 / same_value)


def log_count_of_contents(task: Task) -> tuple[str, float]:
    """Return what a row draws at random, and the natural logarithm of how many there are."""
    if task.name == "copy":
        return "lists of tokens to copy", task.tokens_to_copy * math.log(task.vocab_size - 2)
    if task.name == "compress":
        return "lists of tokens", (task.length - 1) * math.log(task.vocab_size - 1)
    if task.name == "fuzzy":
        return "lists of pairs", _log_count_of_fuzzy_rows(task)
    return "lists of pairs", _log_count_of_recall_rows(task)
