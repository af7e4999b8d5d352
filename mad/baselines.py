"""The baselines that set the floors.

None of them looks up the key that is asked for, or uses the order of the tokens to copy. Each
takes `ids` and `labels` as `generate_rows` gives them, with labels on the answers alone. It gives
its guess at each label, and each row's floor: the share of whole answers that it can expect.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.kit import IGNORED_LABEL
from synthsets.mad.hash_table import empty_table, find_slot
from synthsets.mad.tasks import MAX_SIZE


@kernel
def _guess_recall(ids: Array, labels: Array, guesses: Array, floors: Array, counts: Array) -> None:
    """Guess the value that most of the keys so far share. `counts` is left all zero."""
    for row in range(len(ids)):
        keys_met = answers = best_value = best_count = 0
        total_share = 0.0
        for position in range(1, ids.shape[1], 2):
            if labels[row, position] != IGNORED_LABEL:
                guesses[row, position] = best_value
                total_share += best_count / keys_met
                answers += 1
            elif ids[row, position - 1] < ids[row, -1]:  # keys are below any value, and noise above
                value = ids[row, position]
                keys_met += 1
                counts[u64(value)] += 1
                if counts[u64(value)] > best_count:
                    best_value, best_count = value, counts[u64(value)]
        floors[row] = total_share / answers
        for position in range(1, ids.shape[1], 2):
            counts[u64(ids[row, position])] = 0


# Fuzzy's baseline keeps the earlier values in a prefix tree. A node is a slot of a hash table, and
# the root is the last line of `nodes`. These are a node's fields.
PASSING = 0  # how many values reach the node
ENDING = 1  # how many values end at it
BEST_PATH = 2  # the most values that end along any one path below it
TOP_TOKEN = 3  # the commonest next token
TOP_COUNT = 4  # how many values go on with that token
PARENT = 5
FIELDS = 6
ROOT = -1


@inline
def _edge(node: Any, token: Any) -> Any:
    """Pack a node and the token that leads to its child into one word, which is never 0."""
    return (node + 2) * MAX_SIZE + token


@inline
def _add_value(edges: Array, nodes: Array, tokens: Array, start: int, end: int) -> None:
    node = ROOT
    nodes[ROOT, PASSING] += 1
    for position in range(start, end):
        edge = _edge(node, tokens[position])
        child = find_slot(edges, edge)
        if not edges[child]:
            edges[child] = edge
            nodes[child] = 0
            nodes[child, PARENT] = node
        nodes[child, PASSING] += 1
        if nodes[child, PASSING] > nodes[node, TOP_COUNT]:
            nodes[node, TOP_TOKEN] = tokens[position]
            nodes[node, TOP_COUNT] = nodes[child, PASSING]
        node = child
    nodes[node, ENDING] += 1
    while node != ROOT:
        path_count = nodes[node, ENDING] + nodes[node, BEST_PATH]
        node = nodes[node, PARENT]
        nodes[node, BEST_PATH] = max(nodes[node, BEST_PATH], path_count)


@inline
def _guess_value(
    edges: Array, nodes: Array, tokens: Array, start: int, end: int, guesses: Array
) -> None:
    """Guess each token of a value from the true ones before it, while the tree has those."""
    node = ROOT
    for position in range(start, end):
        if nodes[node, TOP_COUNT]:
            guesses[position] = nodes[node, TOP_TOKEN]
        node = find_slot(edges, _edge(node, tokens[position]))
        if not edges[node]:
            return


@inline
def _find_runs(tokens: Array, key_pool: int, pad: int, bounds: Array) -> int:
    """Write where each key and value starts, and then the row's end. Return the number of pairs."""
    count = 0
    was_key = False
    for position in range(tokens.size):
        is_key = tokens[position] < key_pool
        bounds[u64(count)] = position
        count += is_key != was_key and tokens[position] != pad
        was_key = is_key
    bounds[count] = tokens.size
    return count // 2


@inline
def _is_last_key_met(tokens: Array, bounds: Array, pairs: int) -> bool:
    last_start = bounds[2 * pairs - 2]
    size = bounds[2 * pairs - 1] - last_start
    for pair in range(pairs - 1):
        start = bounds[2 * pair]
        is_equal = bounds[2 * pair + 1] - start == size
        for offset in range(size):
            is_equal = is_equal and tokens[start + offset] == tokens[last_start + offset]
        if is_equal:
            return True
    return False


@kernel
def _guess_fuzzy(
    ids: Array,
    labels: Array,
    guesses: Array,
    floors: Array,
    pad: int,
    scratch: tuple[Array, Array, Array],
) -> None:
    """Guess the commonest way in which the values of the different earlier keys go on."""
    edges, nodes, bounds = scratch
    for row in range(len(ids)):
        tokens = ids[row]
        pairs = _find_runs(tokens, pad // 2, pad, bounds)
        last_size = bounds[2 * pairs] - bounds[2 * pairs - 1]
        answers = 0
        total_share = 0.0
        # The last answer's position gives its size away, so it gets a tree of its own.
        for is_last_turn in (False, True):
            edges[:] = 0
            nodes[ROOT] = 0
            for pair in range(pairs):
                start, end = bounds[2 * pair + 1], bounds[2 * pair + 2]
                if labels[row, start] == IGNORED_LABEL:  # the key is new
                    if not is_last_turn or end - start == last_size:
                        _add_value(edges, nodes, tokens, start, end)
                elif is_last_turn == (pair == pairs - 1):
                    _guess_value(edges, nodes, tokens, start, end, guesses[row])
                    answers += 1
                    if not is_last_turn or _is_last_key_met(tokens, bounds, pairs):
                        total_share += nodes[ROOT, BEST_PATH] / nodes[ROOT, PASSING]
        floors[row] = total_share / answers


@kernel
def _guess_commonest(
    labels: Array, start: int, stop: int, guesses: Array, floors: Array, counts: Array
) -> None:
    """Guess the commonest label from `start` to `stop`. The floor is a shuffle's chance."""
    for row in range(len(labels)):
        best_token = best_count = 0
        chance = 1.0
        for position in range(start, stop):
            token = labels[row, u64(position)]
            counts[u64(token)] += 1
            # In the end, this is the product of the counts' factorials over the total's factorial.
            chance *= counts[u64(token)] / (position - start + 1)
            if counts[u64(token)] > best_count:
                best_token, best_count = token, counts[u64(token)]
        floors[row] = chance
        for position in range(start, stop):
            guesses[row, u64(position)] = best_token
            counts[u64(labels[row, u64(position)])] = 0


def run_baseline(task: str, vocab_size: int, ids: Array, labels: Array, guesses: Array) -> Array:
    """Write the baseline's guesses over `guesses` where there is a label, and return the floors.

    Where it has no guess, which happens only for a fuzzy key that was never shown, it writes none.
    """
    floors = np.empty(len(ids))
    width = ids.shape[1]
    if task in ("recall", "noisy"):
        _guess_recall(ids, labels, guesses, floors, np.zeros(vocab_size, np.int32))
    elif task == "fuzzy":
        edges = empty_table(width)
        nodes = np.empty((edges.size + 1, FIELDS), np.int32)
        scratch = (edges, nodes, np.empty(width + 1, np.int32))
        _guess_fuzzy(ids, labels, guesses, floors, vocab_size - 1, scratch)
    elif task == "copy":
        start = width - np.count_nonzero(labels[:1] != IGNORED_LABEL)
        _guess_commonest(labels, start, width, guesses, floors, np.zeros(vocab_size, np.int32))
    elif task == "compress":
        _guess_commonest(labels, 1, width - 1, guesses, floors, np.zeros(vocab_size, np.int32))
        guesses[:, -1] = vocab_size - 1
    else:
        guesses[:] = labels[0, -1]  # any one value
        floors[:] = memorize_floor(vocab_size)
    return floors


def memorize_floor(vocab_size: int) -> float:
    return 1 / ((vocab_size - 1) // 2)
