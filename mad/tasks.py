"""The six tasks: their names, their options, and the sizes that each one allows."""

from functools import lru_cache
from typing import Any, NamedTuple

from synthsets.checks import check_integer
from synthsets.config import parse_config_name

# Each task's base config. The benchmark's other settings change one number in it.
BASE_CONFIGS = {
    "recall": "recall-L128-V16",
    "noisy": "noisy-L128-V32-P20",
    "fuzzy": "fuzzy-L128-V16",
    "copy": "copy-L256-V16-C16",
    "compress": "compress-L32-V16",
    "memorize": "memorize-L32-V256",
}
NAME_ENDINGS = {"noisy": "-P<noise_percent>", "copy": "-C<tokens_to_copy>"}
# The tasks whose answers are written in the row, each straight after its key.
RECALL_TASKS = ("recall", "noisy", "fuzzy")
MIN_SIZE = 4
MAX_SIZE = 2**20
MAX_TOKENS_IN_A_KEY_OR_VALUE = 64


class Option(NamedTuple):
    tasks: tuple[str, ...]
    default: int | str


OPTIONS = {
    "noise_tokens": Option(("noisy",), 16),
    "key_tokens": Option(("fuzzy",), 3),
    "value_tokens": Option(("fuzzy",), 3),
    "map_seed": Option(("memorize",), 0),
    "train_labels": Option(RECALL_TASKS, "next"),
}


class Task(NamedTuple):
    """A task with all its parameters. Those of the other tasks keep these defaults."""

    name: str
    length: int  # L
    vocab_size: int  # V
    noise_percent: int = 0  # P
    tokens_to_copy: int = 0  # C
    noise_tokens: int = 0
    key_tokens: int = 1
    value_tokens: int = 1
    map_seed: int = 0
    train_labels: str = "answers"

    @property
    def width(self) -> int:
        """The length of the columns `input_ids` and `targets`."""
        return self.length - 1 if self.name in ("recall", "noisy") else self.length

    @property
    def values_end(self) -> int:
        """The first id after the value tokens. Noise, the pad or the marker starts there."""
        if self.name in ("recall", "noisy"):
            return self.vocab_size - self.noise_tokens
        return self.vocab_size - 1

    @property
    def key_pool(self) -> int:
        """The number of key tokens. They are the first ids, and the value tokens come next."""
        return self.values_end // 2

    @property
    def value_pool(self) -> int:
        """The number of value tokens."""
        return self.values_end - self.key_pool

    def has_next_token_labels(self, split: str) -> bool:
        return split == "train" and self.train_labels == "next"


def parse_name(config: str) -> Task:
    """Read a config's name. The result has no options yet, and its sizes are not checked."""
    name = config.partition("-")[0]
    if name not in BASE_CONFIGS:
        raise ValueError(
            f"unknown config {config!r}; write one of these, or change its numbers: "
            + ", ".join(BASE_CONFIGS.values())
        )
    form = f"{name}-L<length>-V<vocabulary>{NAME_ENDINGS.get(name, '')}"
    numbers = parse_config_name(config, form, example=BASE_CONFIGS[name])
    task = Task(name, length=numbers[0], vocab_size=numbers[1])
    if name == "noisy":
        return task._replace(noise_percent=numbers[2])
    if name == "copy":
        return task._replace(tokens_to_copy=numbers[2])
    return task


def _smallest_length_and_vocabulary(task: Task) -> tuple[int, int]:
    if task.name == "noisy":
        return MIN_SIZE, task.noise_tokens + MIN_SIZE
    if task.name == "fuzzy":
        # The pad is one id, and the values get the larger half of the others.
        vocab_size = max(MIN_SIZE, 2 * task.key_tokens + 1, 2 * task.value_tokens)
        return 2 * (task.key_tokens + task.value_tokens) + 1, vocab_size
    if task.name == "copy":
        return 2 * task.tokens_to_copy + 2, MIN_SIZE
    if task.name == "compress":
        return 2, MIN_SIZE
    return MIN_SIZE, MIN_SIZE


@lru_cache(1024)
def make_task(config: str, **given: int | str | None) -> Task:
    """Return the task of a config, or raise `ValueError`. An option of None gets its default."""
    task = parse_name(config)
    options: dict[str, Any] = {
        name: option.default if given.get(name) is None else given[name]
        for name, option in OPTIONS.items()
        if task.name in option.tasks
    }
    task = task._replace(**options)

    if task.name == "noisy":
        check_integer(f"P in {config}", task.noise_percent, 1, 99)
    if task.name == "copy":
        check_integer(f"C in {config}", task.tokens_to_copy, 1, MAX_SIZE // 2 - 1)
    # Name the options that the limits depend on, since the user may prefer to change those.
    sizes = [f"{name}={value}" for name, value in options.items() if name.endswith("_tokens")]
    subject = f"{config} with {' and '.join(sizes)}" if sizes else config
    min_length, min_vocab_size = _smallest_length_and_vocabulary(task)
    check_integer(f"L in {subject}", task.length, min_length, MAX_SIZE)
    check_integer(f"V in {subject}", task.vocab_size, min_vocab_size, MAX_SIZE)
    if task.name in ("recall", "noisy", "memorize") and task.length % 2:
        raise ValueError(f"L in {config} must be even, because a row is made of pairs of tokens")
    return task
