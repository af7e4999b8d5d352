"""What a corpus's author states of a config, for the contract to check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa

from synthsets._core.registry import builder_class
from synthsets.arrays import Row
from synthsets.builder import CorpusBuilder
from synthsets.loading.manifest import digest_of_rows
from synthsets.loading.prompt_layout import refuse_removed_version


def rows_digest(table: pa.Table) -> str:
    """The first 16 hex digits of the SHA-256 of an Arrow table's rows as JSON."""
    return digest_of_rows(table)[:16]


@dataclass
class Case:
    """One config for `Contract`. Its last split needs 40 rows or more.

    `counts` holds each listed split's rows. `digest` pins rows of every split: run the test once to
    learn it. `content` is a column that tells rows apart. Each of `changes` is options that give
    other rows. `free` names the columns that a row alone cannot vouch for. `independent` says that
    each row has a random stream of its own.
    """

    corpus: str
    config: str
    counts: Mapping[str, int]
    digest: str
    content: str
    changes: Sequence[Mapping[str, Any]] = ({"seed": 1},)
    free: Sequence[str] = ()
    independent: bool = True
    data_version: int = 1

    def builder(self, **options: Any) -> CorpusBuilder:
        return builder_class(self.corpus).recipe(self.config, **options)

    @property
    def split(self) -> str:
        return list(self.counts)[-1]

    def table(self, indices: Any, split: str | None = None, **options: Any) -> pa.Table:
        return self.builder(**options).table(split or self.split, indices)


@dataclass
class PromptCase:
    """One split for `PromptContract`. `digest` pins its prompts at `version`, such as "2.1".

    In version 2, no blind script may earn over 0.1 more than the floor. `scripts` adds your own, by
    name: each is given a row's `task`, `prompt`, `prefix` and `choices`, and returns an answer.
    """

    corpus: str
    config: str
    split: str
    digest: str
    options: Mapping[str, Any] = field(default_factory=dict)
    version: str = "2.1"
    scripts: Mapping[str, Callable[[Row], str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        refuse_removed_version(self.version)

    @property
    def settings(self) -> dict[str, Any]:
        """For `prompts`. Only the layout is chosen, so that a wrong pin shows as one."""
        return {"version": self.version.partition(".")[0], **self.options}

    @property
    def splits(self) -> Sequence[str]:
        builder = builder_class(self.corpus)
        own = self.options.keys() & builder.BUILDER_CONFIG_CLASS.option_names()
        return builder.recipe(
            self.config, **{key: self.options[key] for key in own}
        ).config.listed_splits


class OverCases:
    """Runs each test that takes `case` once for each of `CASES`, and `corpus` for each corpus."""

    CASES: ClassVar[Sequence[Any]]

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "case" in metafunc.fixturenames:
            names = [f"{case.corpus}-{case.config}" for case in self.CASES]
            metafunc.parametrize("case", self.CASES, ids=names)
        if "corpus" in metafunc.fixturenames:
            metafunc.parametrize("corpus", sorted({case.corpus for case in self.CASES}))
