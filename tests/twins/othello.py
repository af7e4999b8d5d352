import hashlib

import numpy as np

DIRECTIONS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
PASS, GOLDEN = 64, 0x9E3779B97F4A7C15


def start(variant):
    board = np.zeros((8, 8), np.int8)
    if variant == "delflank":
        board[2, 5] = board[5, 2] = 1
        board[2, 2] = board[5, 5] = -1
    else:
        board[3, 3] = board[4, 4] = 1
        board[3, 4] = board[4, 3] = -1
    return board.tolist()


def token(move, variant):
    return (47 * move + 13) % 65 + 1 if variant == "iago" else move + 1


def at(board, row, column):
    return board[row][column] if 0 <= row < 8 and 0 <= column < 8 else 0


def flanked_runs(board, player, square):
    for down, across in DIRECTIONS:
        run, row, column = [], square // 8 + down, square % 8 + across
        while at(board, row, column) == -player:
            run.append((row, column))
            row, column = row + down, column + across
        if run and at(board, row, column) == player:
            yield run


def legal(board, player, variant):
    def allowed(square):
        if variant != "delflank":
            return any(flanked_runs(board, player, square))
        return any(at(board, square // 8 + d, square % 8 + a) == player for d, a in DIRECTIONS)

    empty = [square for square in range(64) if not board[square // 8][square % 8]]
    return [square for square in empty if allowed(square)] or [PASS]


def after(board, player, move, variant):
    result = [list(row) for row in board]
    if move != PASS:
        result[move // 8][move % 8] = player
        for run in flanked_runs(board, player, move):
            for row, column in [run[0], run[-1]] if variant == "nomidflip" else run:
                result[row][column] = 0 if variant == "delflank" else player
    return result


def mix(word):
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def game(variant, split, seed, index):
    """Tokens, boards, legal tokens, and how many games were thrown away first."""
    digest = hashlib.sha256(f"metaothello-v1\0{variant}\0{split}\0{seed}".encode()).digest()
    first, second = int.from_bytes(digest[:8]), int.from_bytes(digest[8:16])
    for attempt in range(100):
        key = mix((mix(first + GOLDEN * index) ^ second) + GOLDEN * attempt)
        board, moves, boards, options = start(variant), [], [], []
        while len(moves) < 60 and moves[-2:] != [PASS, PASS]:
            player = 1 if len(moves) % 2 else -1
            choices = legal(board, player, variant)
            moves.append(choices[(mix(key + GOLDEN * (len(moves) + 1)) >> 32) * len(choices) >> 32])
            board = after(board, player, moves[-1], variant)
            boards.append(board)
            options.append(sorted(token(choice, variant) for choice in choices))
        if len(moves) == 60:
            return [token(move, variant) for move in moves], boards, options, attempt
    raise RuntimeError("no game reached 60 slots")
