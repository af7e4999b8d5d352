"""What the rows of a length bucket share: most of their seed, their length and some columns."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.probes.config import buckets_of, is_strict, rows_per_bucket

# A row's random stream is seeded with six integers, which NumPy calls its entropy: the seed, the
# probe's stream code, the length, the split's code, the variant's code, and the row's number in its
# bucket. These are the positions of the first and the last.
SEED = 0
ROW_NUMBER = 5
SPLIT_CODES = {"train": 11, "validation": 22, "test": 33}
VARIANT_CODES = {"scaled": 101, "fixed": 202}

# An id ends with the row's number in its bucket, padded with zeros to this many digits.
MIN_ID_DIGITS = 5
POWERS_OF_TEN = 10 ** np.arange(16, -1, -1, dtype=np.int64)
# Codes in `BucketTable.id_parts`, where the ten digits come first.
NO_DIGIT = 10
FIRST_PREFIX = 11


class BucketTable(NamedTuple):
    """The buckets of one split. Each array has an entry for each bucket."""

    starts: Array  # the index of the bucket's first row
    entropies: Array  # adding a row's index in the split at ROW_NUMBER gives that row's entropy
    multipliers: Array
    lengths: Array
    text_columns: dict[str, Texts]  # the columns that have one value throughout a bucket
    id_parts: Texts  # the digits, an empty text, and then the prefix of each bucket's ids


@lru_cache(maxsize=256)
def bucket_table(
    family: str, stream_code: int, config_name: str, split: str, rows: int | None, seed: int
) -> BucketTable:
    buckets = buckets_of(config_name)
    strict = is_strict(config_name)
    starts = np.cumsum([0, *rows_per_bucket(config_name, split, rows)[:-1]])
    entropies = [
        (
            seed,
            stream_code,
            # Leaving the length out gives a strict fixed row the same problem at every length.
            0 if strict and variant == "fixed" else length,
            SPLIT_CODES[split],
            VARIANT_CODES[variant],
            -start,
        )
        for (length, variant), start in zip(buckets, starts.tolist(), strict=True)
    ]
    design = f"{family}-strict" if strict else family
    id_prefixes = [f"{design}/seq{length}/{variant}/{split}/" for length, variant in buckets]
    text_columns = {
        "family": [family] * len(buckets),
        "variant": [bucket.variant for bucket in buckets],
        "rung": [f"seq{bucket.length}" for bucket in buckets],
        "split": [split] * len(buckets),
    }
    return BucketTable(
        starts=starts,
        entropies=np.array(entropies),
        multipliers=np.array([bucket.multiplier for bucket in buckets]),
        lengths=np.array([bucket.length for bucket in buckets], np.int32),
        text_columns={name: Texts.of(values) for name, values in text_columns.items()},
        id_parts=Texts.of([*"0123456789", "", *id_prefixes]),
    )


def row_ids(id_parts: Texts, bucket_indices: Array, row_numbers: Array) -> pa.Array:
    """Return the `id` column: each row's prefix, followed by the digits of its number."""
    digits = max(MIN_ID_DIGITS, len(str(row_numbers.max())))
    # There is one more column than digits, and it takes the prefix.
    quotients = row_numbers[:, None] // POWERS_OF_TEN[-1 - digits :]
    codes = quotients % 10
    is_extra_zero = quotients[:, :-MIN_ID_DIGITS] == 0
    codes[:, :-MIN_ID_DIGITS][is_extra_zero] = NO_DIGIT
    codes[:, 0] = FIRST_PREFIX + bucket_indices
    return fill(BLANK * codes.shape[1], id_parts, codes)
