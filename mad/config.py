"""A config's splits and options."""

from dataclasses import dataclass

from synthsets.checks import check_choice, check_integer
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.mad.overlap import log_count_of_contents
from synthsets.mad.tasks import (
    MAX_SIZE,
    MAX_TOKENS_IN_A_KEY_OR_VALUE,
    MIN_SIZE,
    OPTIONS,
    Task,
    make_task,
    parse_name,
)

TRAIN_ROWS = 12_800
MEMORIZE_TRAIN_ROWS = 256
TEST_ROWS = 1280


@dataclass
class MadConfig(CorpusConfig):
    """A config such as `recall-L128-V16`, with its options.

    Each option belongs to some of the tasks, and the others refuse it. None means the default.

    Attributes:
        noise_tokens: For noisy, how many of the V ids are noise. The default is 16.
        key_tokens: For fuzzy, the most tokens in a key, up to 64. The default is 3.
        value_tokens: For fuzzy, the most tokens in a value, up to 64. The default is 3.
        map_seed: For memorize, the seed of the map from keys to values. The default is 0. The
            option `seed` never changes the map, so any training and test rows share it.
        train_labels: For recall, noisy and fuzzy, what `train` labels. The default, "next", labels
            every next token, as the benchmark does. "answers" labels what the other splits do.
    """

    noise_tokens: int | None = None
    key_tokens: int | None = None
    value_tokens: int | None = None
    map_seed: int | None = None
    train_labels: str | None = None

    @property
    def task(self) -> Task:
        return make_task(
            self.name,
            noise_tokens=self.noise_tokens,
            key_tokens=self.key_tokens,
            value_tokens=self.value_tokens,
            map_seed=self.map_seed,
            train_labels=self.train_labels,
        )

    def split_defaults(self) -> dict[str, SplitDefaults]:
        train_rows = MEMORIZE_TRAIN_ROWS if self.task.name == "memorize" else TRAIN_ROWS
        return {
            "train": SplitDefaults(rows=train_rows, seed=0),
            "validation": SplitDefaults(rows=TEST_ROWS, seed=0),
            "test": SplitDefaults(rows=TEST_ROWS, seed=0),
        }

    def _check_option(self, name: str, value: object) -> int | str:
        tasks = OPTIONS[name].tasks
        if parse_name(self.name).name not in tasks:
            raise ValueError(f"{self.name} takes no {name}; it is an option of {', '.join(tasks)}")
        if name == "train_labels":
            return check_choice(name, value, ("next", "answers"))
        if name == "map_seed":
            return check_integer(name, value, 0, self.MAX_SEED)
        if name == "noise_tokens":
            return check_integer(name, value, 1, MAX_SIZE - MIN_SIZE)
        return check_integer(name, value, 1, MAX_TOKENS_IN_A_KEY_OR_VALUE)

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if getattr(self, name) is not None:
                value = self._check_option(name, getattr(self, name))
                # Keep one spelling of the default, so that equal rows share a cache and a line.
                setattr(self, name, None if value == option.default else value)
        super().__post_init__()
        if self.task.name != "memorize":  # which is meant to test the facts that it trains on
            contents, log_count = log_count_of_contents(self.task)
            remedy = "raise V or C" if self.task.name == "copy" else "raise V or L"
            self.warn_if_splits_overlap(contents, log_count, remedy)
