"""Each rule of the validator, on a hand-written row that breaks it."""

import pytest

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:.*so few lists")
_ = -100


def written_in(*tokens):
    """Make a row of a recall task from all its tokens. An answer's token stands in a list."""
    ids = [token[0] if isinstance(token, list) else token for token in tokens]
    labels = [token[0] if isinstance(token, list) else _ for token in tokens]
    return ids[:-1], labels[1:]


# Keys are 0 and 1, values 2 and 3, and noise 4 and 5.
NOISY = "noisy-L8-V6-P50", {"noise_tokens": 2}, written_in(0, 2, 4, 4, 0, [2], 0, [2])
# Key tokens are 0 to 2, value tokens 3 to 5, and the pad is 6.
FUZZY = (
    "fuzzy-L12-V7",
    {"key_tokens": 2, "value_tokens": 2},
    written_in(6, 6, 6, 6, 0, 1, 3, 2, 1, 4, 0, 1, [3]),
)
COPY = "copy-L8-V6-C2", {}, ([4, 1, 4, 4, 3, 5, 4, 4], [_, _, _, _, _, _, 1, 3])
COMPRESS = "compress-L3-V4", {}, ([0, 2, 3], [0, 2, 3])
MEMORIZE = "memorize-L4-V4", {}, ([0, 3, 0, 3], [_, 1, _, 1])


@pytest.mark.parametrize(
    ("valid", "broken", "rule"),
    [
        (NOISY, written_in(0, 2, 4, 6, 0, [2], 0, [2]), "from 0 to V - 1"),
        (NOISY, written_in(0, 2, 4, 3, 0, [2], 0, [2]), "or two noise tokens"),
        (NOISY, written_in(0, 2, 1, 1, 0, [2], 0, [2]), "or two noise tokens"),
        (NOISY, written_in(0, 2, 4, 4, 0, [2], 1, [2]), "was met earlier"),
        (NOISY, written_in(0, 2, 4, 4, 0, [2], 4, [4]), "was met earlier"),
        (NOISY, written_in(0, 2, 4, 4, 0, [3], 0, [2]), "keep its value"),
        (NOISY, written_in(0, 2, 4, 4, 0, 2, 0, [2]), "the targets must be"),
        (NOISY, written_in(0, [2], 4, 4, 0, [2], 0, [2]), "the targets must be"),
        (FUZZY, written_in(6, 6, 6, 0, 1, 3, 6, 2, 1, 4, 0, 1, [3]), "two or more pads"),
        (FUZZY, written_in(6, 6, 6, 5, 0, 1, 3, 2, 1, 4, 0, 1, [3]), "open with a key"),
        (FUZZY, written_in(6, 6, 6, 6, 0, 1, 3, 2, 1, 4, 0, 1, [2]), "end with a value"),
        (FUZZY, written_in(6, 6, 6, 0, 1, 3, 2, 1, 0, 4, 0, 1, [3]), "at most key_tokens"),
        (FUZZY, written_in(6, 6, 0, 1, 3, 2, 1, 4, 5, 3, 0, 1, [3]), "at most value_tokens"),
        (FUZZY, written_in(6, 6, 6, 6, 0, 1, 3, 2, 2, 4, 0, 1, [3]), "repeat a token"),
        (FUZZY, written_in(6, 6, 6, 0, 1, 3, 2, 1, 4, 4, 0, 1, [3]), "repeat a token"),
        (FUZZY, written_in(6, 6, 6, 0, 1, 3, 2, 1, 4, 0, 1, [3], [4]), "keep its value"),
        (FUZZY, written_in(6, 6, 6, 6, 6, 6, 6, 0, 1, 3, 0, 1, [3]), "must stop just where"),
        (FUZZY, written_in(6, 6, 0, 1, 3, 2, 1, 4, 2, 5, 0, 1, [3]), "must stop just where"),
        (FUZZY, written_in(6, 6, 6, 6, 0, 1, [3], 2, 1, 4, 0, 1, [3]), "the targets must be"),
        (FUZZY, written_in(6, 6, 6, 6, 6, 0, 1, 3, 2, 4, 0, 1, [3]), "outside train"),
        (COPY, ([4, 1, 4, 4, 3, 5, 1, 4], COPY[2][1]), "the marker and C blanks"),
        (COPY, ([4, 1, 4, 3, 4, 5, 4, 4], COPY[2][1]), "just before the marker"),
        (COPY, ([4, 1, 2, 4, 3, 5, 4, 4], COPY[2][1]), "C data tokens"),
        (COPY, ([4, 5, 4, 4, 3, 5, 4, 4], [_, _, _, _, _, _, 5, 3]), "C data tokens"),
        (COPY, (COPY[2][0], [_, _, _, _, _, _, 3, 1]), "the data tokens, at the last"),
        (COMPRESS, ([3, 2, 3], [3, 2, 3]), "only end it"),
        (COMPRESS, ([0, 2, 3], [_, 2, 3]), "must equal input_ids"),
        (MEMORIZE, ([1, 3, 0, 3], [_, 1, _, 1]), "a key and then V - 1"),
        (MEMORIZE, ([0, 3, 0, 3], [3, 1, _, 1]), "no target"),
        (MEMORIZE, ([0, 3, 0, 3], [_, 2, _, 2]), "its value in the map"),
    ],
)
def test_a_broken_row_is_named_with_its_rule(valid, broken, rule):
    config, options, row = valid
    rows = [
        {"sample_id": 0, "input_ids": ids, "targets": targets}
        for ids, targets in (row, row, broken, row)
    ]
    with pytest.raises(synthsets.InvalidRow, match=f"^row 2: .*{rule}"):
        synthsets.validate("mad", config, rows, **options)


def test_next_token_labels_are_refused_where_train_has_none():
    rows = synthsets.generate("mad", "fuzzy-L128-V16", "train", range(3))
    with pytest.raises(synthsets.InvalidRow, match="the targets must be"):
        synthsets.validate("mad", "fuzzy-L128-V16", rows, train_labels="answers")
