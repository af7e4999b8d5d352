"""SHA-256 of up to `LANES` short messages at once, as `seeds.derive` makes seeds of them."""

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.jit.instructions import rotate_right
from synthsets.rng.lanes import LANES, vector_lanes

MESSAGE_BYTES = 128  # two blocks, so a message has 119 bytes at most
_DIGEST, _WORK_WORDS = 200 * LANES, 208 * LANES
_ZERO = ord("0")


def _root_fractions(count: int, degree: int) -> Array:
    """SHA-256's constants: the first 32 fractional bits of the roots of the first primes."""
    primes = [p for p in range(2, 312) if all(p % d for d in range(2, p))][:count]
    return np.array([int(p ** (1 / degree) % 1 * 2**32) for p in primes], u32)


_START, _ROUNDS = _root_fractions(8, 2), _root_fractions(64, 3)


def workspace() -> tuple[Array, Array, Array, Array]:
    """Each lane's message as bytes and as words, its length, and room to work."""
    messages = np.empty(LANES * MESSAGE_BYTES, np.uint8)
    return messages, messages.view(u32), np.empty(LANES, np.int64), allocate(u32, _WORK_WORDS)


@kernel
def _compress(work: Array, active: int) -> None:
    """One block, which `work` holds in its first 16 rows of lanes, still little-endian.

    Rows 64 on trail the variable a and rows 132 on trail e, since b, c, d and f, g, h are only
    their earlier values.
    """
    lanes = vector_lanes(active)
    for word in range(16):
        for lane in range(lanes):
            x = work[word * LANES + lane]
            swapped = (rotate_right(x, 8) & 0xFF00FF00) | (rotate_right(x, 24) & 0x00FF00FF)
            work[word * LANES + lane] = swapped
    for step in range(48):
        for lane in range(lanes):
            at = step * LANES + lane
            x, y = work[at + LANES], work[at + 14 * LANES]
            small0 = rotate_right(x, 7) ^ rotate_right(x, 18) ^ (x >> 3)
            small1 = rotate_right(y, 17) ^ rotate_right(y, 19) ^ (y >> 10)
            work[at + 16 * LANES] = work[at] + small0 + work[at + 9 * LANES] + small1
    for word in range(8):
        trail = u64((67 - word if word < 4 else 139 - word) * LANES)
        for lane in range(lanes):
            work[trail + u64(lane)] = work[_DIGEST + word * LANES + lane]
    for step in range(64):
        constant = _ROUNDS[step]
        for lane in range(lanes):
            at = step * LANES + lane
            a, b, c = work[at + 67 * LANES], work[at + 66 * LANES], work[at + 65 * LANES]
            e, f, g = work[at + 135 * LANES], work[at + 134 * LANES], work[at + 133 * LANES]
            big1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)
            first = work[at + 132 * LANES] + big1 + (g ^ (e & (f ^ g))) + constant + work[at]
            big0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)
            work[at + 136 * LANES] = work[at + 64 * LANES] + first
            work[at + 68 * LANES] = first + big0 + ((a & b) | (c & (a | b)))
    for word in range(8):
        trail = u64((131 - word if word < 4 else 203 - word) * LANES)
        for lane in range(lanes):
            work[_DIGEST + word * LANES + lane] += work[trail + u64(lane)]


@kernel
def derive_seeds(space: tuple[Array, ...], suffix: Array, seeds: Array, active: int) -> None:
    """Hash each lane's message followed by `suffix`, into 4 rows of `seeds`, high word first."""
    messages, words, lengths, work = space
    blocks = 1
    for lane in range(active):
        start, length = u64(lane * MESSAGE_BYTES), lengths[lane] + suffix.size
        end = 64 if length < 56 else 128
        blocks = 2 if end > 64 else blocks
        for at in range(u64(lengths[lane]), u64(end)):
            messages[start + at] = 0
        for at in range(suffix.size):
            messages[start + u64(length - suffix.size + at)] = suffix[at]
        messages[start + u64(length)] = 0x80
        messages[start + u64(end - 2)], messages[start + u64(end - 1)] = length >> 5, length << 3
    for word in range(8):
        for lane in range(vector_lanes(active)):
            work[_DIGEST + word * LANES + lane] = _START[word]
    for block in range(blocks):
        for lane in range(active):
            for word in range(16):
                work[u64(word * LANES + lane)] = words[u64(32 * lane + 16 * block + word)]
        _compress(work, active)
        for lane in range(active):
            if block == 0 or lengths[lane] + suffix.size >= 56:
                for word in range(4):
                    seeds[u64(word * LANES + lane)] = work[u64(_DIGEST + word * LANES + lane)]


@kernel
def spell(space: tuple[Array, ...], prefix: Array, numbers: Array, active: int) -> None:
    """Make each lane's message `prefix` and then its number, in decimal.

    `numbers` is laid out as `derive_seeds` leaves it, and is used up.
    """
    messages, _, lengths, digits = space
    for group in range(5):  # of nine digits each, lowest first
        for lane in range(active):
            rest = u64(0)
            for word in range(4):
                value = (rest << u64(32)) | u64(numbers[u64(word * LANES + lane)])
                numbers[u64(word * LANES + lane)], rest = value // u64(10**9), value % u64(10**9)
            digits[u64(9 * group * LANES + lane)] = rest
    for place in range(40):
        if place % 9 < 8:
            for lane in range(vector_lanes(active)):
                at = place * LANES + lane
                tens = (u64(digits[at]) * u64(0xCCCCCCCD)) >> u64(35)
                digits[at], digits[at + LANES] = digits[at] - tens * u64(10), tens
    for lane in range(active):
        start, count = lane * MESSAGE_BYTES, 39  # as in 2**128
        while count > 1 and digits[u64((count - 1) * LANES + lane)] == 0:
            count -= 1
        for at in range(prefix.size):
            messages[u64(start + at)] = prefix[at]
        lengths[lane] = length = prefix.size + count
        for place in range(count):
            messages[u64(start + length - 1 - place)] = _ZERO + digits[u64(place * LANES + lane)]
