"""`Contract`: the tests that a corpus's rows must pass, by every way of loading them."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
import pytest

import synthsets
from synthsets._core.registry import builder_class
from synthsets.kit import OffersSequences
from synthsets.loading.card import card_path, corpus_card
from synthsets.loading.virtual import shard_pattern
from synthsets.testing.cases import Case, ParametrizedByCases, rows_digest
from synthsets.testing.sequence_contract import check_sequences

SAMPLE_ROWS = 40
PRINT_DIGESTS_PROGRAM = """
import json, sys, synthsets
from synthsets.testing.cases import rows_digest
for request in json.loads(sys.argv[1]):
    print(rows_digest(synthsets.generate(*request, range(20))))
"""
# Each is (config, split, options, a pattern of the error's message). None stands for a valid name.
BAD_INPUTS: list[tuple[str | None, str | None, dict[str, Any], str]] = [
    ("nonsense", None, {}, "nonsense"),
    (None, "training", {}, "unknown split 'training'; choose from "),
    (None, None, {"sed": 1}, "unknown option 'sed'; choose from rows, seed"),
    (None, None, {"rows": -1}, "rows must be an integer from 0 to .*, not -1"),
    (None, None, {"rows": {"trian": 5}}, "unknown split 'trian'"),
    (None, None, {"seed": 1.5}, "seed must be an integer .*, not 1.5"),
]


def _rows_of(dataset: datasets.Dataset) -> Any:
    return dataset.with_format("arrow")[:].to_pylist()


def _evenly_spaced_rows(case: Case, about: int) -> pa.Table:
    count = case.counts[case.split]
    return case.table(range(0, count, max(1, count // about)))


def _corrupt(value: Any) -> Any:
    """Return a slightly different value of the same type."""
    if isinstance(value, list):
        return [*value[:-1], _corrupt(value[-1])] if value else [0]
    if isinstance(value, dict):
        return {key: _corrupt(item) for key, item in value.items()}
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return "x" + value
    return value + 1


class Contract(ParametrizedByCases):
    """The tests of a corpus's rows, sequences, validator and card, by every way of loading them.

    Inherit it in a class whose name starts with `Test`.

    Attributes:
        CASES: The list of `Case`s to test. Your subclass sets it.
    """

    def wrong_values(self, case: Case, column: str, value: Any) -> list[Any]:
        """List the values that the validator must refuse in place of a real one.

        Override this if one of the defaults is valid in your corpus.

        Args:
            case: The case under test.
            column: The name of the column.
            value: The column's value in a valid row.

        Returns:
            None, a slightly changed value unless the column is in `case.free`, and for a list, that
                list without its last item.
        """
        values: list[Any] = [None]
        if column not in case.free:
            values.append(_corrupt(value))
        if isinstance(value, list):
            values.append(value[:-1])
        return values

    def content_of(self, case: Case, cell: Any) -> str:
        """Extract the text by which two rows are compared, to find duplicates.

        Override this to leave out a part that would differ even between duplicates, such as filler.

        Args:
            case: The case under test.
            cell: A row's value in the column `case.content`.

        Returns:
            Text that no two independent rows share. By default it is the whole value.
        """
        return str(cell)

    def test_schema_counts_and_size(self, case: Case) -> None:
        builder = case.builder()
        counts = {split: builder.num_rows(split) for split in builder.config.listed_splits}
        assert counts == case.counts
        table = _evenly_spaced_rows(case, about=200)
        table.validate(full=True)
        assert table.schema == builder.schema
        _, stated_bytes = builder.outline(case.split)
        measured_bytes = table.nbytes / len(table) * counts[case.split]
        assert measured_bytes == pytest.approx(stated_bytes, rel=0.25)

    def test_digests_are_pinned(self, case: Case) -> None:
        tables = [
            case.table([*range(min(SAMPLE_ROWS, count)), count // 2, count - 1], split)
            for split, count in case.counts.items()
        ]
        digest = rows_digest(pa.concat_tables(tables))
        assert (case.builder().data_version, digest) == (case.data_version, case.digest)

    def test_load_stream_and_view_give_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        expected = case.table(range(SAMPLE_ROWS)).to_pylist()

        first_rows = f"{case.split}[:{SAMPLE_ROWS}]"
        loaded = synthsets.load(case.corpus, case.config, split=first_rows, cache_dir=tmp_path)
        assert _rows_of(loaded) == expected

        streamed = synthsets.load(case.corpus, case.config, streaming=True)[case.split]
        assert list(streamed.take(SAMPLE_ROWS)) == expected

        view = pickle.loads(pickle.dumps(synthsets.view(case.corpus, case.config, case.split)))
        # Going through JSON turns the NumPy values into Python ones, at any depth.
        as_json = json.dumps(list(view[:SAMPLE_ROWS]), default=lambda array: array.tolist())
        assert json.loads(as_json) == expected

    def test_selecting_a_column_does_not_change_it(self, case: Case) -> None:
        view = synthsets.view(case.corpus, case.config, case.split)[:SAMPLE_ROWS]
        table = case.table(range(SAMPLE_ROWS))
        for name in table.column_names:
            assert view.select_columns(name).to_table().equals(table.select([name])), name

    def test_sequences_are_valid_or_refused(self, case: Case) -> None:
        if isinstance(case.builder(), OffersSequences) and case.has_sequences:
            check_sequences(case)
        else:
            with pytest.raises(ValueError):
                synthsets.sequences(case.corpus, case.config, case.split)

    def test_the_builder_works_when_used_directly(self, case: Case, tmp_path: Path) -> None:
        rows = 12
        expected = case.table(range(rows), rows=rows).to_pylist()
        builder = builder_class(case.corpus)(str(tmp_path), config_name=case.config, rows=rows)
        assert isinstance(builder, datasets.GeneratorBasedBuilder)
        assert list(builder.as_streaming_dataset(case.split).take(rows)) == expected
        builder.download_and_prepare()
        assert _rows_of(builder.as_dataset(case.split))[:rows] == expected
        assert (tmp_path / case.corpus).is_dir()

    def test_load_dataset_gives_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        if case.config not in builder_class(case.corpus).builder_configs:
            pytest.skip("datasets.load_dataset serves only the configs that the card lists")
        folder = synthsets.path(case.corpus)
        streamed = datasets.load_dataset(folder, case.config, streaming=True)
        assert list(streamed) == list(case.counts)
        first_rows = list(streamed[case.split].take(SAMPLE_ROWS))
        assert first_rows == case.table(range(SAMPLE_ROWS)).to_pylist()

        # Naming one split's files keeps `datasets` from building the others.
        files = {case.split: shard_pattern(case.builder(), case.split)}
        cached = datasets.load_dataset(
            folder, case.config, data_files=files, cache_dir=str(tmp_path), num_proc=2
        )[case.split]
        count = case.counts[case.split]
        assert len(cached) == count
        assert cached.features == datasets.Features.from_arrow_schema(case.builder().schema)
        indices = [0, count // 3, count - 1]
        assert _rows_of(cached.select(indices)) == case.table(indices).to_pylist()

    def test_built_folders_give_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        rows = 20
        shard_bytes = 7 * case.builder().row_bytes()  # so that a split has several shards
        for format in ("parquet", "arrow"):
            out = tmp_path / format
            synthsets.build(
                case.corpus,
                case.config,
                out=out,
                format=format,
                rows=rows,
                max_shard_bytes=shard_bytes,
            )
            if format == "parquet":
                loaded = datasets.load_dataset(str(out), case.config, cache_dir=str(tmp_path))
            else:
                loaded = datasets.load_from_disk(out / case.config)
            assert list(loaded) == list(case.counts)
            for split, dataset in loaded.items():
                count = case.builder(rows=rows).num_rows(split)
                expected = case.table(range(count), split, rows=rows)
                assert dataset.features == datasets.Features.from_arrow_schema(expected.schema)
                assert _rows_of(dataset) == expected.to_pylist()
            assert synthsets.verify(out).problems == []
            assert synthsets.verify(out, case.corpus, case.config, rows=rows).equals_ours

    def test_rows_do_not_depend_on_batching_or_order(self, case: Case) -> None:
        count = min(150, case.counts[case.split])
        expected = case.table(range(count)).to_pylist()

        shuffled_with_repeats = [*np.random.default_rng(0).permutation(count).tolist(), 3, 3]
        rows = case.table(shuffled_with_repeats).to_pylist()
        assert rows == [expected[index] for index in shuffled_with_repeats]
        for index in range(0, count, 9):
            assert case.table([index]).to_pylist() == [expected[index]]
        assert case.table(range(5), rows=5).to_pylist() == expected[:5]
        assert case.table([]).schema == case.builder().schema

    def test_rows_do_not_depend_on_the_hash_seed(self) -> None:
        requests = json.dumps([(case.corpus, case.config, case.split) for case in self.CASES])
        expected = [rows_digest(case.table(range(20))) for case in self.CASES]
        command = [sys.executable, "-P", "-c", PRINT_DIGESTS_PROGRAM, requests]
        for seed in ("1", "2"):
            output = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
            assert output.decode().split() == expected

    def test_splits_and_neighbouring_seeds_share_no_rows(self) -> None:
        for case in self.CASES:
            if not case.independent:
                continue
            tables = [
                case.table(range(100), split, seed=seed, rows=100)
                for split in case.counts
                for seed in (7, 8)
            ]
            cells = pa.concat_tables(tables)[case.content].to_pylist()
            assert len({self.content_of(case, cell) for cell in cells}) == len(cells), case

    def test_a_changed_option_never_hits_a_stale_cache(self, case: Case, tmp_path: Path) -> None:
        option_sets = [{}, *map(dict, case.changes), {"rows": 9}]
        last_rows = f"{case.split}[-6:]"
        distinct_results = set()
        distinct_folders = set()
        for options in option_sets:
            loaded = synthsets.load(
                case.corpus, case.config, split=last_rows, cache_dir=tmp_path, **options
            )
            rows = _rows_of(loaded)
            count = case.builder(**options).num_rows(case.split)
            assert rows == case.table(range(count - 6, count), **options).to_pylist()
            distinct_results.add(str(rows))
            builder = builder_class(case.corpus)(str(tmp_path), config_name=case.config, **options)
            distinct_folders.add(builder.cache_dir)
        assert len(distinct_results) == len(option_sets)
        assert len(distinct_folders) == len(option_sets)

    def test_the_validator_accepts_real_rows_and_rejects_corrupted_ones(self, case: Case) -> None:
        builder = case.builder()
        builder.validate(_evenly_spaced_rows(case, about=300))

        table = case.table(range(20))
        rows = table.to_pylist()
        index = 17  # not the first row, to show that the error names the right one
        for name in table.column_names:
            for wrong_value in self.wrong_values(case, name, rows[index][name]):
                corrupted = list(rows)
                corrupted[index] = rows[index] | {name: wrong_value}
                with pytest.raises(synthsets.InvalidRow, match=rf"^row {index}: \w+"):
                    builder.validate(corrupted)
                    pytest.fail(
                        f"the validator accepts {wrong_value!r:.80} in the column {name!r}; if "
                        "that row is still valid, list the column in the case's `free`"
                    )
            with pytest.raises(ValueError, match=f"'{name}' is missing"):
                builder.validate(table.drop_columns(name))

    def test_an_index_out_of_range_is_named(self, case: Case) -> None:
        count = case.counts[case.split]
        for index in (-1, count, 2**70):
            with pytest.raises(IndexError, match=f"index {index} .* rows 0 to {count - 1:,}"):
                case.table([0, index])
        with pytest.raises(IndexError):
            case.table(range(10**16))
        with pytest.raises(ValueError, match="integers"):
            case.table([0.5])

    def test_the_card_is_up_to_date(self, corpus: str) -> None:
        builder = builder_class(corpus)
        text = card_path(builder).read_text(encoding="utf-8")
        assert text == corpus_card(builder).render(), f"run `synthsets card {corpus}`"

    def test_the_card_lists_every_config_and_the_default(self, corpus: str) -> None:
        builder = builder_class(corpus)
        folder = synthsets.path(corpus)
        names = [config.name for config in builder.BUILDER_CONFIGS]
        assert datasets.get_dataset_config_names(folder) == names
        assert datasets.load_dataset_builder(folder).config.name == builder.DEFAULT_CONFIG_NAME

    def test_bad_input_is_named_and_writes_nothing(self, corpus: str, tmp_path: Path) -> None:
        folder = tmp_path / "new"
        valid_split = builder_class(corpus).recipe().config.listed_splits[0]
        for config, bad_split, options, message in BAD_INPUTS:
            split = bad_split or valid_split
            with pytest.raises(ValueError, match=message):
                synthsets.load(corpus, config, split=split, cache_dir=folder, **options)
            with pytest.raises(ValueError, match=message):
                synthsets.generate(corpus, config, split, [0], **options)
            with pytest.raises(ValueError, match=message):
                synthsets.view(corpus, config, split, **options)
            with pytest.raises(ValueError, match=message):
                synthsets.build(corpus, config, splits=split, out=folder, **options)
        assert not folder.exists()
