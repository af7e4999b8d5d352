"""Makes the rows of a group's word problem: random elements, and the product after each.

In a group of N elements, the id N is the pad and the spacer, and N + 1 is BOS.
"""

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array, allocate
from synthsets.jit import kernel
from synthsets.rng.counted import below, stream_key, stream_of
from synthsets.state_tracking.config import StateTrackingConfig
from synthsets.state_tracking.groups import alphabet_of, multiplication_table

ELEMENT_STREAM = 0


@kernel
def _fill_rows(
    indices: Array,
    key: Array,
    stream: Array,
    group: tuple[Array, Array],
    layout: tuple[int, int],
    out: tuple[Array, Array],
) -> None:
    table, alphabet = group
    length, spacing = layout
    ids, targets = out
    spacer = len(table)
    first_target = targets.shape[1] - length
    for row in range(indices.size):
        stream[0] = stream_of(key, indices[row], ELEMENT_STREAM)
        ids[row, 0] = spacer + 1
        # An unsigned index spares Numba's check for a negative one.
        state = u64(0)
        target = u64(0)
        phase = 0  # the number of tokens since the last element
        for step in range(length):
            token = spacer
            if phase == 0:
                token = alphabet[u64(below(stream, alphabet.size))]
                state = u64(table[state, u64(token)])
            phase += 1
            if phase == spacing:  # the new state is due at the element's last spacer
                target = state
                phase = 0
            ids[row, u64(1 + step)] = token
            targets[row, u64(first_target + step)] = target


def generate_words(
    config: StateTrackingConfig, split: str, indices: Array, width: int | None = None
) -> tuple[Array, Array]:
    """Return the ids and the targets, with a row for each index.

    With a `width`, both arrays are that wide. The ids then stand at the start of a row and the
    targets at its end, and the caller fills the other places.
    """
    table = multiplication_table(config.task)
    alphabet = alphabet_of(config.task, config.moved)
    key = stream_key("state-tracking-v1", config.name, split, config.seed_of(split))
    ids = allocate(np.int32, len(indices), width or config.length + 1)
    targets = allocate(np.int32, len(indices), width or config.length)
    # Copy the indices, because a strided or read-only array would compile the kernel again.
    indices = np.array(indices, np.int64)
    layout = (config.length, config.spacing)
    _fill_rows(indices, key, np.empty(1, u64), (table, alphabet), layout, (ids, targets))
    return ids, targets
