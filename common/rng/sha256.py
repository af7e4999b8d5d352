"""`seeds.derive` for kernels: the SHA-256 of up to `LANES` short messages at once.

Call `write_messages`, and then `derive_seeds` to hash them. `lanes` explains the layout.
"""

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.jit.instructions import rotate_right
from synthsets.rng.lanes import LANES, vector_lanes

BLOCK_BYTES = 64
MESSAGE_BYTES = 2 * BLOCK_BYTES  # with the padding, so a message has at most 119 bytes
_MAX_ONE_BLOCK_LENGTH = 55
_ROUNDS = 64
_MAX_DIGITS = 39  # of a 128-bit number
_ASCII_ZERO = ord("0")

# Offsets in the work array, which has rows of `LANES` words. The first 64 rows are the message
# schedule. The variables b, c and d are only earlier values of a, and f, g and h of e. So each
# round appends one row to the history of a and one to that of e, and moves nothing.
_D, _C, _B, _A, _NEXT_A = (row * LANES for row in range(64, 69))
_H, _G, _F, _E, _NEXT_E = (row * LANES for row in range(132, 137))
_DIGEST = 200 * LANES
_WORK_SIZE = _DIGEST + 8 * LANES


def _root_fractions(count: int, degree: int) -> Array:
    """Return SHA-256's constants: the first 32 fractional bits of the roots of the first primes."""
    candidates = range(2, 312)  # the 64th prime is 311
    primes = [number for number in candidates if all(number % by for by in range(2, number))]
    return np.array([int(prime ** (1 / degree) % 1 * 2**32) for prime in primes[:count]], u32)


_INITIAL_DIGEST = _root_fractions(8, degree=2)
_ROUND_CONSTANTS = _root_fractions(_ROUNDS, degree=3)


def workspace() -> tuple[Array, Array, Array, Array]:
    """Allocate the messages as bytes, the same memory as words, their lengths and a work array."""
    messages = np.empty(LANES * MESSAGE_BYTES, np.uint8)
    return messages, messages.view(u32), np.empty(LANES, np.int64), allocate(u32, _WORK_SIZE)


@kernel
def _compress(work: Array, active: int) -> None:
    """Add one block to the digest. It is in the first 16 rows of `work`, still little-endian."""
    lanes = vector_lanes(active)
    # Swap the bytes of each word.
    for word in range(16):
        for lane in range(lanes):
            x = work[word * LANES + lane]
            swapped = (rotate_right(x, 8) & 0xFF00FF00) | (rotate_right(x, 24) & 0x00FF00FF)
            work[word * LANES + lane] = swapped
    # Extend the block to the message schedule.
    for step in range(_ROUNDS - 16):
        for lane in range(lanes):
            base = step * LANES + lane
            x = work[base + LANES]
            y = work[base + 14 * LANES]
            sigma0 = rotate_right(x, 7) ^ rotate_right(x, 18) ^ (x >> 3)
            sigma1 = rotate_right(y, 17) ^ rotate_right(y, 19) ^ (y >> 10)
            work[base + 16 * LANES] = work[base] + sigma0 + work[base + 9 * LANES] + sigma1
    # Start the variables a to h from the digest so far.
    for word in range(8):
        variable = u64(_A - word * LANES if word < 4 else _E - (word - 4) * LANES)
        for lane in range(lanes):
            work[variable + u64(lane)] = work[_DIGEST + word * LANES + lane]
    for step in range(_ROUNDS):
        constant = _ROUND_CONSTANTS[step]
        for lane in range(lanes):
            base = step * LANES + lane
            a, b, c = work[base + _A], work[base + _B], work[base + _C]
            e, f, g = work[base + _E], work[base + _F], work[base + _G]
            sum1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)
            temp1 = work[base + _H] + sum1 + (g ^ (e & (f ^ g))) + constant + work[base]
            sum0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)
            work[base + _NEXT_E] = work[base + _D] + temp1
            work[base + _NEXT_A] = temp1 + sum0 + ((a & b) | (c & (a | b)))
    # Add their last values to the digest.
    for word in range(8):
        first = _A - word * LANES if word < 4 else _E - (word - 4) * LANES
        variable = u64(first + _ROUNDS * LANES)
        for lane in range(lanes):
            work[_DIGEST + word * LANES + lane] += work[variable + u64(lane)]


@kernel
def derive_seeds(space: tuple[Array, ...], suffix: Array, seeds: Array, active: int) -> None:
    """Hash each lane's message followed by `suffix`, into 4 rows of `seeds`, high word first."""
    messages, words, lengths, work = space
    blocks = 1
    # Append the suffix and SHA-256's padding: a one bit, zeros, and the length in bits.
    for lane in range(active):
        start = u64(lane * MESSAGE_BYTES)
        length = lengths[lane] + suffix.size
        end = BLOCK_BYTES if length <= _MAX_ONE_BLOCK_LENGTH else MESSAGE_BYTES
        blocks = 2 if end > BLOCK_BYTES else blocks
        for index in range(u64(lengths[lane]), u64(end)):
            messages[start + index] = 0
        for index in range(suffix.size):
            messages[start + u64(length - suffix.size + index)] = suffix[index]
        messages[start + u64(length)] = 0x80
        messages[start + u64(end - 2)] = length >> 5
        messages[start + u64(end - 1)] = length << 3
    for word in range(8):
        for lane in range(vector_lanes(active)):
            work[_DIGEST + word * LANES + lane] = _INITIAL_DIGEST[word]
    for block in range(blocks):
        for lane in range(active):
            for word in range(16):  # a block has 16 words, and a message 32
                work[u64(word * LANES + lane)] = words[u64(32 * lane + 16 * block + word)]
        _compress(work, active)
        # A lane whose message fits in one block keeps the digest of that block.
        for lane in range(active):
            if block == 0 or lengths[lane] + suffix.size > _MAX_ONE_BLOCK_LENGTH:
                for word in range(4):
                    seeds[u64(word * LANES + lane)] = work[u64(_DIGEST + word * LANES + lane)]


@kernel
def write_messages(space: tuple[Array, ...], prefix: Array, numbers: Array, active: int) -> None:
    """Set each lane's message to `prefix` followed by the lane's 128-bit number, in decimal.

    `numbers` has the layout of the seeds that `derive_seeds` writes. It is overwritten.
    """
    messages, _, lengths, digits = space
    # Split each number into groups of nine digits, lowest first, by long division.
    for group in range(5):
        for lane in range(active):
            remainder = u64(0)
            for word in range(4):
                value = (remainder << u64(32)) | u64(numbers[u64(word * LANES + lane)])
                numbers[u64(word * LANES + lane)] = value // u64(10**9)
                remainder = value % u64(10**9)
            digits[u64(9 * group * LANES + lane)] = remainder
    # Split each group into digits. The multiplication and shift divide by 10, and can vectorise.
    for place in range(_MAX_DIGITS + 1):
        if place % 9 < 8:
            for lane in range(vector_lanes(active)):
                offset = place * LANES + lane
                tens = (u64(digits[offset]) * u64(0xCCCCCCCD)) >> u64(35)
                digits[offset] = digits[offset] - tens * u64(10)
                digits[offset + LANES] = tens
    # Write the prefix, and the digits without leading zeros.
    for lane in range(active):
        start = lane * MESSAGE_BYTES
        count = _MAX_DIGITS
        while count > 1 and digits[u64((count - 1) * LANES + lane)] == 0:
            count -= 1
        for index in range(prefix.size):
            messages[u64(start + index)] = prefix[index]
        length = prefix.size + count
        lengths[lane] = length
        for place in range(count):
            digit = digits[u64(place * LANES + lane)]
            messages[u64(start + length - 1 - place)] = _ASCII_ZERO + digit
