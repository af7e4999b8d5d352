"""`Case` and `PromptCase`: what a corpus's author states about a config, for the tests to check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa

from synthsets._core.registry import builder_class
from synthsets.arrays import Row
from synthsets.builder import CorpusBuilder
from synthsets.loading.manifest import digest_of_rows
from synthsets.loading.prompt_layout import refuse_removed_version
from synthsets.testing.ranker import Candidates

# Answers a prompt without doing its task.
Baseline = Callable[[Row], str]
# Lists a prompt's candidate answers, each with its features.
Features = Callable[[Row], Candidates]
DIGEST_LENGTH = 16


def rows_digest(table: pa.Table) -> str:
    """Return the first 16 hex digits of the SHA-256 of a table's rows, written as JSON."""
    return digest_of_rows(table)[:DIGEST_LENGTH]


@dataclass
class Case:
    """One config for `Contract` to test.

    Attributes:
        corpus: The name of the corpus.
        config: The name of the config. The card need not list it.
        counts: The number of rows in each of the config's listed splits, in order. Most tests use
            the last split, which needs at least 40 rows.
        digest: A hash that pins some rows of every split. A first run fails, and prints it.
        content: The name of a column whose value differs between any two rows.
        changes: Sets of options, each of which must give different rows.
        free: The columns in which the validator need not notice a changed value, because the rest
            of the row does not determine it. An id is one.
        independent: Whether each row is drawn from its own random stream. If so, no two splits or
            seeds may share a row.
        data_version: The major number of the config's version.
        has_sequences: Set this to False if the corpus offers sequences, but must refuse them for
            this config.
        solvers: The names of any baselines of `audit_sequences` that do this config's task itself,
            and so may beat its floor. A table of training tokens solves a task of memorisation.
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
    has_sequences: bool = True
    solvers: Sequence[str] = ()

    def builder(self, **options: Any) -> CorpusBuilder:
        return builder_class(self.corpus).recipe(self.config, **options)

    @property
    def split(self) -> str:
        return list(self.counts)[-1]

    def table(self, indices: Any, split: str | None = None, **options: Any) -> pa.Table:
        return self.builder(**options).table(split or self.split, indices)


@dataclass
class PromptCase:
    """The prompts of one split, for `PromptContract` to test.

    Attributes:
        corpus: The name of the corpus.
        config: The name of the config.
        split: The name of the split.
        digest: A hash that pins some of the prompts. A first run fails, and prints it.
        options: More keywords for `synthsets.prompts`, such as the corpus's options.
        version: The version of the prompts that `digest` pins.
        scripts: Your own baselines, by name. A baseline answers without doing the task. It is a
            function that gets a dict of a row's `task`, `prompt`, `prefix` and `choices`, and
            returns an answer. None may score more than 0.1 above the floor.
        features: What the audit's learned baseline may look at. It is a function that gets the same
            dict, and returns a dict from each candidate answer to a list of its features, which are
            any hashable values. By default the candidates are the choices, described by their
            mentions, or else the commonest answers.
    """

    corpus: str
    config: str
    split: str
    digest: str
    options: Mapping[str, Any] = field(default_factory=dict)
    version: str = "2.1"
    scripts: Mapping[str, Baseline] = field(default_factory=dict)
    features: Features | None = None

    def __post_init__(self) -> None:
        refuse_removed_version(self.version)

    # These are the keywords for `prompts`. They ask only for the layout's part of the version, so
    # that an outdated `version` fails the one test of the pin, and not every test.
    @property
    def settings(self) -> dict[str, Any]:
        return {"version": self.version.partition(".")[0], **self.options}

    @property
    def splits(self) -> Sequence[str]:
        corpus = builder_class(self.corpus)
        option_names = corpus.BUILDER_CONFIG_CLASS.option_names()
        options = {name: value for name, value in self.options.items() if name in option_names}
        return corpus.recipe(self.config, **options).config.listed_splits


class ParametrizedByCases:
    """Runs a test once for each of `CASES` if it takes `case`, or each corpus if `corpus`."""

    CASES: ClassVar[Sequence[Any]]

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "case" in metafunc.fixturenames:
            names = [f"{case.corpus}-{case.config}" for case in self.CASES]
            metafunc.parametrize("case", self.CASES, ids=names)
        if "corpus" in metafunc.fixturenames:
            metafunc.parametrize("corpus", sorted({case.corpus for case in self.CASES}))
