"""Baselines that guess from the look of an expression without parsing it, and what they earn.

`texts` is a (rows, characters) array of expressions in ASCII, padded with zeros. `asked` and each
baseline's guesses are (rows, questions) arrays.
"""

from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_probe_arith import guessing
from synthsets.cogito_probe_arith.config import MIN_EXPRESSIONS, TASKS
from synthsets.cogito_probe_arith.problems import (
    ANY_SPLIT,
    LARGE_ROW_EXPRESSIONS,
    MAX_QUESTIONS,
    SMALL_ROW_QUESTIONS,
    STRICT_MAX_OPERATORS,
    TOKENS_PER_OPERATOR,
    draw_problems,
)
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.probes.generating.buckets import ROW_NUMBER

MAX_CHARACTERS = TOKENS_PER_OPERATOR * STRICT_MAX_OPERATORS + 1
SIMULATED_ROWS = 40_000
AVERAGED_QUERIES = 64
NO_GUESS = 999  # larger than any answer
# Where a bracket closes can be told without counting brackets. A logistic regression over the five
# characters on each side of the opener and of a closer gets 0.99, and more with a wider window.
MATCH_FLOOR = 1.0
# For each ASCII code: the shape of an opening bracket, minus the shape of a closing one, or else 0.
SHAPES = (1, 2, 3)
BRACKET_SHAPE = np.zeros(128, np.int8)
BRACKET_SHAPE[list(b"([{")] = SHAPES
BRACKET_SHAPE[list(b")]}")] = [-shape for shape in SHAPES]


def to_ascii(expressions: list[str]) -> Array:
    padded = "".join(expression.ljust(MAX_CHARACTERS, "\0") for expression in expressions)
    return np.frombuffer(padded.encode(), np.uint8).reshape(-1, MAX_CHARACTERS)


def _nth_position(mask: Array, numbers: Array) -> Array:
    """Return the position of the nth true value in each row, for each n, or else NO_GUESS."""
    counts = mask.sum(axis=1, keepdims=True)
    positions = np.append(np.nonzero(mask)[1], NO_GUESS)
    row_starts = counts.cumsum()[:, None] - counts
    exists = (numbers >= 0) & (numbers < counts)
    return np.asarray(positions[np.where(exists, row_starts + numbers, -1)])


def _count_up_to(mask: Array, positions: Array) -> Array:
    """Count the true values in each row up to each position, inclusive."""
    rows = np.arange(len(mask))[:, None]
    return np.asarray(mask.cumsum(axis=1, dtype=np.int8)[rows, positions])


def _guess_closers(texts: Array, asked: Array) -> list[Array]:
    """Return each baseline's guess of where the asked brackets close."""
    shapes = BRACKET_SHAPE[texts]
    rows = np.arange(len(texts))[:, None]
    last_position = (texts > 0).sum(axis=1, keepdims=True) - 1
    openers = _nth_position(shapes > 0, asked)
    opener_shapes = shapes[rows, openers]

    def next_four(mask: Array) -> list[Array]:
        passed = _count_up_to(mask, openers)
        return [_nth_position(mask, passed + step) for step in range(4)]

    def last(mask: Array) -> Array:
        return _nth_position(mask, mask.sum(axis=1, keepdims=True) - 1)

    # Each of the next four closers of the same shape, and the last one of that shape.
    closer_masks = [shapes == -shape for shape in SHAPES]
    guesses_by_shape = [[*next_four(mask), last(mask)] for mask in closer_masks]
    guesses = [
        (opener_shapes - 1).choose(choices) for choices in zip(*guesses_by_shape, strict=True)
    ]

    # A bracket closes a multiple of four characters after it opens. Guess the first and the second
    # closer of the same shape at such a distance.
    step = TOKENS_PER_OPERATOR
    candidates = openers[..., None] + np.arange(step, texts.shape[1], step)
    candidate_shapes = shapes[rows[..., None], np.minimum(candidates, last_position[..., None])]
    fits = (candidate_shapes == -opener_shapes[..., None]) & (
        candidates <= last_position[..., None]
    )
    fits_so_far = fits.cumsum(axis=-1, dtype=np.int8)
    guesses += [openers + step * (1 + (fits_so_far == nth).argmax(axis=-1)) for nth in (1, 2)]

    # The next four closers of any shape, six fixed distances, and the last three positions.
    guesses += next_four(shapes < 0)
    guesses += [openers + step * operators for operators in range(1, 7)]
    guesses += [np.broadcast_to(last_position - back, asked.shape) for back in range(3)]
    return guesses


def _nth_value(values: Array, mask: Array, numbers: Array) -> Array:
    """Return the value at the nth true position of each row, for each n, or else NO_GUESS."""
    rows = np.arange(len(mask))[:, None]
    positions = _nth_position(mask, numbers)
    return np.where(positions == NO_GUESS, NO_GUESS, values[rows, positions % values.shape[1]])


def _guess_values(texts: Array, asked: Array) -> list[Array]:
    """Return each baseline's guess of the asked nodes' values."""
    rows = np.arange(len(texts))[:, None]
    digits = texts.astype(np.int16) - ord("0")
    is_digit = (digits >= 0) & (digits <= 9)
    closers = _nth_position(BRACKET_SHAPE[texts] < 0, asked)

    # An innermost operation, such as 5+6, has two digits. These are indexed by the left digit.
    is_innermost = is_digit[:, :-2] & is_digit[:, 2:]
    left = digits[:, :-2]
    operator = texts[:, 1:-1]
    right = digits[:, 2:]
    signed_right = np.where(operator == ord("-"), -right, right)
    results = np.where(operator == ord("*"), left * right, left + signed_right)

    left_digit = closers - 3  # if the asked operation is innermost
    innermost_passed = _count_up_to(is_innermost, left_digit)
    nearest = _nth_value(results, is_innermost, innermost_passed - 1)
    return [
        # The last innermost operation before the closer.
        nearest,
        # The same if that is the asked operation, or else 0.
        np.where(is_innermost[rows, left_digit], nearest, 0),
        # The innermost operation before that one.
        _nth_value(results, is_innermost, innermost_passed - 2),
        # The innermost operation of the asked number, counting no others.
        _nth_value(results, is_innermost, asked),
        # The last digit before the closer.
        _nth_value(digits, is_digit, _count_up_to(is_digit, closers) - 1),
    ]


def run_baselines(task: str, texts: Array, asked: Array, answers: Array) -> Array:
    """Return whether each baseline gets each answer right, as (rows, questions, baselines)."""
    guess = _guess_closers if task == "match" else _guess_values
    return np.asarray(np.stack(guess(texts, asked), axis=-1) == answers[..., None])


def hardest_question(correct: Array, question_counts: Array) -> Array:
    """Return, for each row, the first of its questions that the fewest baselines get right.

    The first baseline counts for more than all the others. For values it is the strongest. For
    `match` it is not, but there no choice of question would lower the floor: see `MATCH_FLOOR`.
    """
    _, max_questions, baseline_count = correct.shape
    easiness = correct.sum(axis=-1) + np.where(correct[..., 0], baseline_count, 0)
    is_asked = np.arange(max_questions) < question_counts[:, None]
    return np.asarray(np.where(is_asked, easiness, np.inf).argmin(axis=1))


class Floors(NamedTuple):
    """What the best baselines earn on simulated rows of one task."""

    # By the number that a prompt asks about: the score of the best baseline or constant answer, or
    # of a learned table that picks one of those by how the operation ends.
    prompt: dict[int, float]
    # The same for a prompt that has no expression, where only a constant answer is possible.
    control_prompt: dict[int, float]
    # By a row's count of questions: how often the best baseline gets all of them right.
    exact_match: dict[int, float]


@cache
def _simulate_rows(strict: bool, max_questions: int) -> tuple[Array, Array]:
    """Return the first expressions and the records of rows that are in no split."""
    entropies = np.zeros((SIMULATED_ROWS, 6), np.int64)  # no probe has the stream code 0
    entropies[:, ROW_NUMBER] = np.arange(SIMULATED_ROWS)
    if strict or max_questions == SMALL_ROW_QUESTIONS:
        expression_counts = np.full(SIMULATED_ROWS, MIN_EXPRESSIONS)
    else:
        expression_counts = np.full(SIMULATED_ROWS, LARGE_ROW_EXPRESSIONS)
    heads, _, records = draw_problems(entropies, expression_counts, strict, ANY_SPLIT)
    ascii_of_code = np.array([ord(symbol[0]) for symbol in SYMBOLS], np.uint8)
    texts = ascii_of_code[heads[:, :MAX_CHARACTERS]]
    texts[np.arange(texts.shape[1]) >= records["evidence_tokens"][:, None]] = 0
    return texts, records


def _best_held_out_score(correct: Array) -> float:
    """Choose the best column of (rows, guesses) on half of the rows, and score it on the rest."""
    if len(correct) < 2:
        return 0.0
    best = correct[::2].sum(axis=0).argmax()
    return float(correct[1::2, best].mean())


def _endings(texts: Array, asked: Array) -> Array:
    """Return a code for how each row's one asked operation ends, such as "5*0" or ")+7".

    It tells apart the last two characters, but not the shapes of brackets, and it says whether a
    digit comes before them.
    """
    closers = _nth_position(BRACKET_SHAPE[texts] < 0, asked[:, None])
    characters = np.take_along_axis(texts, closers - [3, 2, 1], axis=1).astype(int)
    characters[BRACKET_SHAPE[characters] < 0] = ord(")")
    characters[:, 0] = (characters[:, 0] >= ord("0")) & (characters[:, 0] <= ord("9"))
    return np.asarray(np.ravel_multi_index(tuple(characters.T), (2, 128, 128)))


def _learned_table_is_right(correct: Array, keys: Array) -> Array:
    """Learn each key's best column of (rows, guesses) on even rows, and score odd ones."""
    _, cells = np.unique(keys, return_inverse=True)
    hits = np.zeros((cells.max() + 1, correct.shape[1]), int)
    rows, columns = np.nonzero(correct[::2])
    np.add.at(hits, (cells[::2][rows], columns), 1)
    best = hits.argmax(axis=1)[cells[1::2]]
    return np.asarray(correct[1::2][np.arange(len(best)), best])


@cache
def floors(strict: bool, task: str, max_questions: int) -> Floors:
    texts, records = _simulate_rows(strict, max_questions)
    has_task = records["task"] == TASKS.index(task)
    asked = records["asked"][has_task]
    answers = records["answers"][has_task]
    question_counts = records["questions"][has_task]
    correct = run_baselines(task, texts[has_task], asked, answers)

    # A prompt asks only the hardest question of its row.
    hardest = np.arange(len(correct)), hardest_question(correct, question_counts)
    # An `eval` prompt names no number, so all of them are filed under 0.
    numbers = np.zeros(len(correct), int) if task == "eval" else asked[hardest]
    constant_correct = answers[hardest][:, None] == np.unique(answers)
    control_prompt = {
        number: _best_held_out_score(constant_correct[numbers == number])
        for number in range(STRICT_MAX_OPERATORS)
    }
    counts = range(1, MAX_QUESTIONS + 1)
    if task == "match":
        prompt = dict.fromkeys(control_prompt, MATCH_FLOOR)
        return Floors(prompt, control_prompt, dict.fromkeys(counts, MATCH_FLOOR))

    any_correct = np.hstack([correct[hardest], constant_correct])
    by_ending = _learned_table_is_right(any_correct, _endings(texts[has_task], asked[hardest]))
    prompt = {}
    for number in range(STRICT_MAX_OPERATORS):
        is_scored = numbers[1::2] == number
        learned_score = float(by_ending[is_scored].sum() / max(1, is_scored.sum()))
        prompt[number] = max(learned_score, _best_held_out_score(any_correct[numbers == number]))
    exact_match = {}
    for count in counts:
        all_correct = np.asarray(correct[question_counts == count, :count].all(axis=1))
        exact_match[count] = _best_held_out_score(all_correct)
    return Floors(prompt, control_prompt, exact_match)


@cache
def mean_guessing_floor(strict: bool, task: str, max_questions: int, questions: int) -> float:
    """Average `guessing.floor` over the first simulated queries with that many questions."""
    _, records = _simulate_rows(strict, max_questions)
    matching = records[(records["task"] == TASKS.index(task)) & (records["questions"] == questions)]
    numbers_in_query = 0 if task == "eval" else questions
    queries = [
        guessing.Query(strict, task, tuple(asked), max_questions)
        for asked in matching["asked"][:AVERAGED_QUERIES, :numbers_in_query].tolist()
    ]
    return fmean(map(guessing.floor, queries))
