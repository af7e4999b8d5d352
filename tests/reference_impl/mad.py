"""A slow, plain reference implementation of MAD: its rows, its baselines and its accuracy.

A row's function takes its random numbers from `draws`, and returns `input_ids` and `targets`.
"""

import math
from collections import Counter
from itertools import groupby
from statistics import mean

from reference_impl.mqar import Stream
from synthsets.seeds import derive

IGNORED = -100


class Draws(Stream):
    """The random numbers of the kernels, which take two small ones from one word."""

    def two(self, first_count, second_count):
        high, low = divmod(self.word(), 2**32)
        return high * first_count >> 32, low * second_count >> 32

    def many(self, count, size):
        pairs = [self.two(count, count) for _ in range(math.ceil(size / 2))]
        return [number for pair in pairs for number in pair][:size]


def shifted(tokens, answers, next_labels):
    return tokens[:-1], (tokens if next_labels else answers)[1:]


def recall(draws, length, vocabulary, next_labels, noise_percent=0, noise_tokens=0):
    first_noise = vocabulary - noise_tokens
    first_value = first_noise // 2
    slots = length // 2
    value_of = {}
    while not value_of:
        tokens, answers = [], []
        protected = draws.below(slots)
        for slot in range(slots - 1):
            if noise_percent and draws.below(100) < noise_percent and slot != protected:
                tokens += [first_noise + token for token in draws.two(noise_tokens, noise_tokens)]
                answers += [IGNORED, IGNORED]
            else:
                key, fresh_value = draws.two(first_value, first_noise - first_value)
                answers += [IGNORED, value_of.get(key, IGNORED)]
                tokens += [key, value_of.setdefault(key, first_value + fresh_value)]
    key = draws.choice(list(value_of))
    return shifted([*tokens, key, value_of[key]], [*answers, IGNORED, value_of[key]], next_labels)


def fuzzy(draws, length, vocabulary, next_labels, is_train, key_tokens=3, value_tokens=3):
    pad = vocabulary - 1
    key_pool, value_pool = range(pad // 2), range(pad // 2, pad)
    key_sizes = range(1 if is_train else key_tokens, key_tokens + 1)
    value_of = {}

    def draw_key():
        key_size, value_size = draws.two(len(key_sizes), value_tokens)
        key = tuple(draws.distinct(key_pool, key_sizes[key_size]))
        if key not in value_of:
            value_of[key] = draws.distinct(value_pool, 1 + value_size)
        return key

    tokens, answers, met = [], [], set()

    def add(key, is_answer):
        value = value_of[key]
        tokens.extend([*key, *value])
        answers.extend([IGNORED] * len(key) + (value if is_answer else [IGNORED] * len(value)))
        met.add(key)

    probe = draw_key()
    probe_size = len(probe) + len(value_of[probe])
    threshold = draws.below(length - 2 * probe_size)
    while len(tokens) < length - probe_size - key_tokens - value_tokens:
        key = probe if len(tokens) >= threshold and probe not in met else draw_key()
        add(key, is_answer=key in met)
    add(probe, is_answer=True)
    pads = length + 1 - len(tokens)
    return shifted([pad] * pads + tokens, [IGNORED] * pads + answers, next_labels)


def copy(draws, length, vocabulary, count):
    blank, marker = vocabulary - 2, vocabulary - 1
    data = draws.many(vocabulary - 2, count)
    blanks_before = Counter(draws.many(count, length - 2 * count - 1))
    tokens = []
    for index, token in enumerate(data):
        tokens += [blank] * blanks_before[index] + [token]
    return [*tokens, marker] + [blank] * count, [IGNORED] * (length - count) + data


def compress(draws, length, vocabulary):
    tokens = [*draws.many(vocabulary - 1, length - 1), vocabulary - 1]
    return tokens, list(tokens)


def memorize_map(vocabulary, map_seed=0):
    key_count = (vocabulary - 1) // 2
    stream = Stream(derive("mad-map-v1", vocabulary, map_seed) >> 64)
    return stream.sample(range(key_count, vocabulary - 1), key_count)


def memorize(draws, length, vocabulary, value_of):
    tokens, targets = [], []
    for key in draws.many(len(value_of), length // 2):
        tokens += [key, vocabulary - 1]
        targets += [IGNORED, value_of[key]]
    return tokens, targets


def row(config, split, index, seed=0, train_labels="next", **options):
    task, *parts = config.split("-")
    length, vocabulary, *more = (int(part[1:]) for part in parts)
    draws = Draws.of(("mad-v1", config, split, seed), index, 0)
    next_labels = split == "train" and train_labels == "next"
    if task == "recall":
        return recall(draws, length, vocabulary, next_labels)
    if task == "noisy":
        return recall(
            draws, length, vocabulary, next_labels, *more, options.get("noise_tokens", 16)
        )
    if task == "fuzzy":
        return fuzzy(draws, length, vocabulary, next_labels, split == "train", **options)
    if task == "copy":
        return copy(draws, length, vocabulary, *more)
    if task == "compress":
        return compress(draws, length, vocabulary)
    return memorize(draws, length, vocabulary, memorize_map(vocabulary, **options))


def fuzzy_pairs(tokens, vocabulary):
    """Cut a whole fuzzy row into its keys and values, as tuples."""
    pad = vocabulary - 1
    unpadded = [token for token in tokens if token != pad]
    runs = [tuple(run) for _, run in groupby(unpadded, lambda token: token < pad // 2)]
    return list(zip(runs[::2], runs[1::2], strict=True))


def first_to_be_commonest(items):
    """Of the commonest items, return the one that reached that count first."""
    counts, leader = Counter(), None
    for item in items:
        counts[item] += 1
        if counts[item] > counts[leader]:
            leader = item
    return leader


def recall_baseline(pairs):
    """Return the guess for each answer token, or None, and the row's floor.

    This serves recall and noisy too, whose keys and values are tuples of one token.
    """
    value_of, guesses, shares = {}, [], []
    for number, (key, value) in enumerate(pairs, start=1):
        is_last = number == len(pairs)
        if key in value_of or is_last:
            candidates = [old for old in value_of.values() if not is_last or len(old) == len(value)]
            for size in range(len(value)):
                longer = [old for old in candidates if len(old) > size]
                next_tokens = [old[size] for old in longer if old[:size] == value[:size]]
                guesses.append(first_to_be_commonest(next_tokens))
            covered = [sum(old == one[: len(old)] for old in candidates) for one in candidates]
            shares.append(max(covered) / len(candidates) if key in value_of else 0)
        value_of[key] = value
    return guesses, mean(shares)


def copy_baseline(data):
    orders = math.factorial(len(data)) // math.prod(map(math.factorial, Counter(data).values()))
    return [first_to_be_commonest(data)] * len(data), 1 / orders


def mad_accuracy(predictions, targets):
    """Both arguments have a list for each row, with an item for each of its targets."""
    batch_scores = []
    for start in range(0, len(targets), 128):
        rows = zip(predictions[start : start + 128], targets[start : start + 128], strict=True)
        outcomes = [outcome for row in rows for outcome in zip(*row, strict=True)]
        class_scores = []
        for token in {token for outcome in outcomes for token in outcome}:
            hits = [predicted == token for predicted, target in outcomes if target == token]
            class_scores.append(sum(hits) / len(hits) if hits else 0)
        batch_scores.append(mean(class_scores))
    return mean(batch_scores)
