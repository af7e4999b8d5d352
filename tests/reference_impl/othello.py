"""A slow reference implementation of Othello, on a list of lists.

A variant is a name in `NAMED`, or a mapping of the fields in which it differs from `CLASSIC`.
"""

import hashlib

BLACK = -1
WHITE = 1
PASS = 64
SLOTS = 60
GOLDEN = 0x9E3779B97F4A7C15
MAX_ATTEMPTS = 1000
# The change in row and in column, for a step in each direction.
COMPASS = {
    "n": (-1, 0),
    "ne": (-1, 1),
    "e": (0, 1),
    "se": (1, 1),
    "s": (1, 0),
    "sw": (1, -1),
    "w": (0, -1),
    "nw": (-1, -1),
}
CLASSIC = {
    "black": ["e4", "d5"],
    "white": ["d4", "e5"],
    "legality": "flanks_a_run",
    "effect": "flip_run",
    "token_map": [1, 0],
    "directions": list(COMPASS),
    "writes_passes": True,
}
NAMED = {
    "classic": {},
    "nomidflip": {"effect": "flip_ends"},
    "delflank": {
        "black": ["c3", "f6"],
        "white": ["f3", "c6"],
        "legality": "touches_own_disc",
        "effect": "remove_run",
    },
    "iago": {"token_map": [47, 13]},
    "othello_gpt": {"writes_passes": False},
}


def rule(variant, key):
    fields = NAMED[variant] if isinstance(variant, str) else variant
    return fields.get(key, CLASSIC[key])


def number(square):
    """Return the number of a square such as "d3"."""
    return 8 * (int(square[1]) - 1) + "abcdefgh".index(square[0])


def start(variant):
    """Return the board before the first move."""
    board = [[0] * 8 for _ in range(8)]
    for side, disc in (("black", BLACK), ("white", WHITE)):
        for square in map(number, rule(variant, side)):
            board[square // 8][square % 8] = disc
    return board


def token(move, variant):
    move_count = 65
    if not rule(variant, "writes_passes"):
        # The starting squares and the pass have no token.
        move_count = 60
        starting_squares = map(number, rule(variant, "black") + rule(variant, "white"))
        move -= sum(square < move for square in starting_squares)
    token_map = rule(variant, "token_map")
    if len(token_map) == 2:
        factor, offset = token_map
        return (factor * move + offset) % move_count + 1
    return token_map[move]


def disc_at(board, row, column):
    return board[row][column] if 0 <= row < 8 and 0 <= column < 8 else 0


def flanked_runs(board, player, square, variant):
    for direction in rule(variant, "directions"):
        down, across = COMPASS[direction]
        run = []
        row = square // 8 + down
        column = square % 8 + across
        while disc_at(board, row, column) == -player:
            run.append((row, column))
            row += down
            column += across
        if run and disc_at(board, row, column) == player:
            yield run


def legal(board, player, variant):
    """Return the numbers of the legal squares, or `[PASS]`."""

    def is_allowed(square):
        if rule(variant, "legality") == "flanks_a_run":
            return any(flanked_runs(board, player, square, variant))
        row, column = divmod(square, 8)
        return any(
            disc_at(board, row + down, column + across) == player
            for down, across in COMPASS.values()
        )

    empty = [square for square in range(64) if not board[square // 8][square % 8]]
    return [square for square in empty if is_allowed(square)] or [PASS]


def board_after(board, player, move, variant):
    result = [list(row) for row in board]
    if move == PASS:
        return result
    effect = rule(variant, "effect")
    result[move // 8][move % 8] = player
    for run in flanked_runs(board, player, move, variant):
        affected = [run[0], run[-1]] if effect == "flip_ends" else run
        for row, column in affected:
            result[row][column] = 0 if effect == "remove_run" else player
    return result


def mix(word):
    """Apply SplitMix64's finaliser."""
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def play(key, variant):
    """Play one random game. Return its tokens, its boards and its legal tokens, unpadded."""
    board = start(variant)
    player = BLACK
    passes_in_a_row = 0
    tokens = []
    boards = []
    legal_tokens = []
    while len(tokens) < SLOTS and passes_in_a_row < 2:
        choices = legal(board, player, variant)
        random_bits = mix(key + GOLDEN * (len(tokens) + 1)) >> 32
        move = choices[random_bits * len(choices) >> 32]
        board = board_after(board, player, move, variant)
        passes_in_a_row = passes_in_a_row + 1 if move == PASS else 0
        player = -player
        if move != PASS or rule(variant, "writes_passes"):
            tokens.append(token(move, variant))
            boards.append(board)
            legal_tokens.append(sorted(token(choice, variant) for choice in choices))
    return tokens, boards, legal_tokens


def game(name, split, seed, index, variant=None):
    """Return what `play` does for a row, and the number of short games that were discarded."""
    variant = name if variant is None else variant
    digest = hashlib.sha256(f"metaothello-v1\0{name}\0{split}\0{seed}".encode()).digest()
    high = int.from_bytes(digest[:8])
    low = int.from_bytes(digest[8:16])
    for attempt in range(MAX_ATTEMPTS):
        key = mix((mix(high + GOLDEN * index) ^ low) + GOLDEN * attempt)
        tokens, boards, legal_tokens = play(key, variant)
        if len(tokens) == SLOTS or not rule(variant, "writes_passes"):
            return tokens, boards, legal_tokens, attempt
    raise RuntimeError("no game reached 60 slots")
