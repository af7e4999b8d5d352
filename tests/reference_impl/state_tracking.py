"""The state-tracking tasks in plain Python, a row at a time.

Each function takes `below`, which draws an integer from 0 up to its argument. `row_of` gives them
the streams that the kernels use, so that the two can be compared bit for bit.
"""

from functools import cache
from itertools import combinations, permutations, product

from synthsets.seeds import derive

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15


def splitmix_word(start, count):
    word = (start + (count + 1) * GOLDEN) & MASK
    word = ((word ^ (word >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    word = ((word ^ (word >> 27)) * 0x94D049BB133111EB) & MASK
    return word ^ (word >> 31)


class Stream:
    def __init__(self, key, index, label):
        high, low = divmod(key, 2**64)
        self.start = splitmix_word(splitmix_word(high, index) ^ low, label)
        self.count = 0

    def below(self, limit):
        word = splitmix_word(self.start, self.count)
        self.count += 1
        return (word >> 24) * limit >> 40


def parity(below, size):
    bits = [below(2) for _ in range(size - 1)]
    return [1 + bit for bit in bits], [1 + sum(bits) % 2]


def arithmetic(below, size, modulus=5):
    """`size` is one more than the number of digits."""
    terms = [below(modulus)]
    ids = [5 + terms[0]]
    for _ in range(size - 2):
        sign = below(3)
        digit = below(modulus)
        ids += [1 + sign, 5 + digit]
        if sign == 2:
            terms[-1] = terms[-1] * digit % modulus
        else:
            terms.append(-digit if sign == 1 else digit)
    return [*ids, 4], [5 + sum(terms) % modulus]


def brackets(below, size, modulus=5, multiply=True):
    minus, opening, closing, equals = modulus + 1, modulus + 3, modulus + 4, modulus + 5

    def expression(length):
        if length <= 4:
            digit = below(modulus)
            ids, value = ([digit], digit) if length % 2 else ([minus, digit], -digit % modulus)
            return ([opening, *ids, closing] if length > 2 else ids), value
        left_length = 1 + below(length - 4)
        sign = below(3 if multiply else 2)
        left_ids, left = expression(left_length)
        right_ids, right = expression(length - 3 - left_length)
        value = (left + right, left - right, left * right)[sign]
        return [opening, *left_ids, modulus + sign, *right_ids, closing], value % modulus

    ids, value = expression(max(size, 5) - 3)
    return [*ids, equals], [value]


def is_even(permutation):
    return sum(first > second for first, second in combinations(permutation, 2)) % 2 == 0


class Group:
    """An element is a tuple with a residue or a permutation for each factor."""

    def __init__(self, name):
        self.factors = [(factor[0], int(factor[1:])) for factor in name.split("x")]
        self.elements = list(product(*(self.list_factor(*factor) for factor in self.factors)))
        self.ids = {element: number for number, element in enumerate(self.elements)}
        self.multiply = cache(self.multiply)

    @staticmethod
    def list_factor(letter, size):
        if letter == "Z":
            return range(size)
        return [each for each in permutations(range(size)) if letter == "S" or is_even(each)]

    def multiply(self, state, element):
        parts = zip(self.factors, self.elements[state], self.elements[element], strict=True)
        result = tuple(
            (before + step) % size if letter == "Z" else tuple(before[point] for point in step)
            for (letter, size), before, step in parts
        )
        return self.ids[result]

    def alphabet(self, moved):
        if moved is None:
            return range(len(self.elements))
        return [
            number
            for number, (permutation,) in enumerate(self.elements)
            if sum(point != image for point, image in enumerate(permutation)) <= moved
        ]


group_named = cache(Group)


def word(below, name, length, moved=None, spacing=1):
    group = group_named(name)
    spacer = len(group.elements)
    alphabet = group.alphabet(moved)
    tokens = []
    states = []
    state = 0
    for step in range(length):
        if step % spacing:
            tokens.append(spacer)
        else:
            tokens.append(alphabet[below(len(alphabet))])
            state = group.multiply(state, tokens[-1])
        states.append(state)
    return [spacer + 1, *tokens], ([0] * (spacing - 1) + states)[:length]


def draw_row(config, draw_length, draw_token, **options):
    """Return the `input_ids` and the `targets` of one row."""
    task, lengths = config.split("-L")
    if "-" not in lengths:
        return word(draw_length, task, int(lengths), **options)  # its only stream is the first
    low, high = map(int, lengths.split("-"))
    if task == "arithmetic":
        low, high = (low + 1) // 2, (high + 1) // 2
    make_row = {"parity": parity, "arithmetic": arithmetic, "brackets": brackets}[task]
    return make_row(draw_token, low + draw_length(high - low + 1), **options)


def row_of(config, split, index, seed, **options):
    key = derive("state-tracking-v1", config, split, seed)
    first, second = Stream(key, index, 0), Stream(key, index, 1)
    input_ids, targets = draw_row(config, first.below, second.below, **options)
    return {"sample_id": index, "input_ids": input_ids, "targets": targets}
