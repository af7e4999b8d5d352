"""Othello on a list of lists. A variant is a name below, or a mapping in the plain form."""

import hashlib

COMPASS = {"n": (-1, 0), "ne": (-1, 1), "e": (0, 1), "se": (1, 1)}
COMPASS |= {"s": (1, 0), "sw": (1, -1), "w": (0, -1), "nw": (-1, -1)}
PASS, GOLDEN = 64, 0x9E3779B97F4A7C15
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
    return (NAMED[variant] if isinstance(variant, str) else variant).get(key, CLASSIC[key])


def number(square):
    return 8 * (int(square[1]) - 1) + "abcdefgh".index(square[0])


def start(variant):
    board = [[0] * 8 for _ in range(8)]
    for side, disc in (("black", -1), ("white", 1)):
        for square in map(number, rule(variant, side)):
            board[square // 8][square % 8] = disc
    return board


def token(move, variant):
    count, mapping = 65, rule(variant, "token_map")
    if not rule(variant, "writes_passes"):
        taken = map(number, rule(variant, "black") + rule(variant, "white"))
        count, move = 60, move - sum(square < move for square in taken)
    return (mapping[0] * move + mapping[1]) % count + 1 if len(mapping) == 2 else mapping[move]


def at(board, row, column):
    return board[row][column] if 0 <= row < 8 and 0 <= column < 8 else 0


def flanked_runs(board, player, square, variant):
    for down, across in map(COMPASS.get, rule(variant, "directions")):
        run, row, column = [], square // 8 + down, square % 8 + across
        while at(board, row, column) == -player:
            run.append((row, column))
            row, column = row + down, column + across
        if run and at(board, row, column) == player:
            yield run


def legal(board, player, variant):
    def allowed(square):
        if rule(variant, "legality") == "flanks_a_run":
            return any(flanked_runs(board, player, square, variant))
        row, column = divmod(square, 8)
        return any(at(board, row + d, column + a) == player for d, a in COMPASS.values())

    empty = [square for square in range(64) if not board[square // 8][square % 8]]
    return [square for square in empty if allowed(square)] or [PASS]


def after(board, player, move, variant):
    result, effect = [list(row) for row in board], rule(variant, "effect")
    if move != PASS:
        result[move // 8][move % 8] = player
        for run in flanked_runs(board, player, move, variant):
            for row, column in [run[0], run[-1]] if effect == "flip_ends" else run:
                result[row][column] = 0 if effect == "remove_run" else player
    return result


def mix(word):
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def game(name, split, seed, index, variant=None):
    """Tokens, boards and legal tokens, unpadded; and how many games were thrown away first."""
    variant = name if variant is None else variant
    digest = hashlib.sha256(f"metaothello-v1\0{name}\0{split}\0{seed}".encode()).digest()
    first, second = int.from_bytes(digest[:8]), int.from_bytes(digest[8:16])
    for attempt in range(1000):
        key = mix((mix(first + GOLDEN * index) ^ second) + GOLDEN * attempt)
        board, player, passes, moves, boards, options = start(variant), -1, 0, [], [], []
        while len(moves) < 60 and passes < 2:
            choices = legal(board, player, variant)
            move = choices[(mix(key + GOLDEN * (len(moves) + 1)) >> 32) * len(choices) >> 32]
            board, passes = after(board, player, move, variant), passes + 1 if move == PASS else 0
            player = -player
            if move != PASS or rule(variant, "writes_passes"):
                moves.append(move)
                boards.append(board)
                options.append(sorted(token(choice, variant) for choice in choices))
        if len(moves) == 60 or not rule(variant, "writes_passes"):
            return [token(move, variant) for move in moves], boards, options, attempt
    raise RuntimeError("no game reached 60 slots")
