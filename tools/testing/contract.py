"""What every corpus promises of its rows, on every route."""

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
from synthsets.loading.card import card_path, recipe_card
from synthsets.loading.virtual import shard_pattern
from synthsets.testing.cases import Case, OverCases, rows_digest
from synthsets.testing.sequence_contract import check_sequences

FEW = 40
IN_A_NEW_PROCESS = """
import json, sys, synthsets
from synthsets.testing import rows_digest
for request in json.loads(sys.argv[1]):
    print(rows_digest(synthsets.generate(*request, range(20))))
"""
BAD_INPUT: list[tuple[str | None, str | None, dict[str, Any], str]] = [
    ("nonsense", None, {}, "unknown config 'nonsense'"),
    (None, "training", {}, "unknown split 'training'; choose from "),
    (None, None, {"sed": 1}, "unknown option 'sed'; choose from rows, seed"),
    (None, None, {"rows": -1}, "rows must be an integer from 0 to .*, not -1"),
    (None, None, {"rows": {"trian": 5}}, "unknown split 'trian'"),
    (None, None, {"seed": 1.5}, "seed must be an integer .*, not 1.5"),
]


def _rows_of(dataset: datasets.Dataset) -> Any:
    return dataset.with_format("arrow")[:].to_pylist()


def _corrupted(value: Any) -> Any:
    if isinstance(value, list):
        return [*value[:-1], _corrupted(value[-1])] if value else [0]
    if isinstance(value, dict):
        return {key: _corrupted(item) for key, item in value.items()}
    if isinstance(value, bool):
        return not value
    return "x" + value if isinstance(value, str) else value + 1


class Contract(OverCases):
    """Inherit it in a class named `Test…`, and set `CASES` to a list of `Case`."""

    def wrong_values(self, case: Case, column: str, value: Any) -> list[Any]:
        """What the validator must refuse in place of this cell. Override it where one is valid."""
        changed = [] if column in case.free else [_corrupted(value)]
        return [None, *changed, *([value[:-1]] if isinstance(value, list) else [])]

    def content_of(self, case: Case, cell: Any) -> str:
        """The part of a `content` cell that no two independent rows share."""
        return str(cell)

    def test_schema_counts_and_size(self, case: Case) -> None:
        builder, count = case.builder(), case.counts[case.split]
        splits = builder.config.listed_splits
        assert {split: builder.num_rows(split) for split in splits} == case.counts
        table = case.table(range(0, count, max(1, count // 200)))
        table.validate(full=True)
        assert table.schema == builder.schema
        size = table.nbytes / len(table) * count
        assert size == pytest.approx(builder.outline(case.split)[1], rel=0.25)

    def test_digests_are_pinned(self, case: Case) -> None:
        tables = [
            case.table([*range(min(FEW, count)), count // 2, count - 1], split)
            for split, count in case.counts.items()
        ]
        found = case.builder().data_version, rows_digest(pa.concat_tables(tables))
        assert found == (case.data_version, case.digest)

    def test_our_routes_give_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        expected, part = case.table(range(FEW)).to_pylist(), f"{case.split}[:{FEW}]"
        loaded = synthsets.load(case.corpus, case.config, split=part, cache_dir=tmp_path)
        assert _rows_of(loaded) == expected
        streamed = synthsets.load(case.corpus, case.config, streaming=True)[case.split]
        assert list(streamed.take(FEW)) == expected
        view = pickle.loads(pickle.dumps(synthsets.view(case.corpus, case.config, case.split)))
        plain = json.dumps(list(view[:FEW]), default=lambda array: array.tolist())
        assert json.loads(plain) == expected

    def test_a_column_alone_is_as_among_the_others(self, case: Case) -> None:
        view, whole = synthsets.view(case.corpus, case.config, case.split), case.table(range(FEW))
        for name in whole.column_names:
            assert view[:FEW].select_columns(name).to_table().equals(whole.select([name])), name

    def test_sequences_are_sound_or_refused(self, case: Case) -> None:
        if isinstance(case.builder(), OffersSequences):
            check_sequences(case)
        else:
            with pytest.raises(ValueError, match="offers no sequences"):
                synthsets.sequences(case.corpus, case.config, case.split)

    def test_the_builder_works_when_used_directly(self, case: Case, tmp_path: Path) -> None:
        expected = case.table(range(12), rows=12).to_pylist()
        builder = builder_class(case.corpus)(str(tmp_path), config_name=case.config, rows=12)
        assert isinstance(builder, datasets.GeneratorBasedBuilder)
        assert list(builder.as_streaming_dataset(case.split).take(12)) == expected
        builder.download_and_prepare()
        assert _rows_of(builder.as_dataset(case.split))[:12] == expected
        assert (tmp_path / case.corpus).is_dir()

    def test_stock_load_dataset_gives_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        count, folder = case.counts[case.split], synthsets.path(case.corpus)
        streamed = datasets.load_dataset(folder, case.config, streaming=True)
        assert list(streamed) == list(case.counts)
        assert list(streamed[case.split].take(FEW)) == case.table(range(FEW)).to_pylist()
        files = {case.split: shard_pattern(case.builder(), case.split)}
        cached = datasets.load_dataset(
            folder, case.config, data_files=files, cache_dir=str(tmp_path), num_proc=2
        )[case.split]
        assert len(cached) == count
        assert cached.features == datasets.Features.from_arrow_schema(case.builder().schema)
        picks = [0, count // 3, count - 1]
        assert _rows_of(cached.select(picks)) == case.table(picks).to_pylist()

    def test_built_folders_give_the_same_rows(self, case: Case, tmp_path: Path) -> None:
        shard_bytes = 7 * case.builder().row_bytes()
        for format in ("parquet", "arrow"):
            out = tmp_path / format
            synthsets.build(
                case.corpus,
                case.config,
                out=out,
                format=format,
                rows=20,
                max_shard_bytes=shard_bytes,
            )
            if format == "parquet":
                loaded = datasets.load_dataset(str(out), case.config, cache_dir=str(tmp_path))
            else:
                loaded = datasets.load_from_disk(out / case.config)
            assert list(loaded) == list(case.counts)
            for split, dataset in loaded.items():
                expected = case.table(range(case.builder(rows=20).num_rows(split)), split, rows=20)
                assert dataset.features == datasets.Features.from_arrow_schema(expected.schema)
                assert _rows_of(dataset) == expected.to_pylist()
            assert synthsets.verify(out).problems == []
            assert synthsets.verify(out, case.corpus, case.config, rows=20).equals_ours

    def test_rows_do_not_depend_on_batching_or_order(self, case: Case) -> None:
        count = min(150, case.counts[case.split])
        whole = case.table(range(count)).to_pylist()
        shuffled = [*np.random.default_rng(0).permutation(count).tolist(), 3, 3]
        assert case.table(shuffled).to_pylist() == [whole[index] for index in shuffled]
        assert [case.table([index]).to_pylist()[0] for index in range(0, count, 9)] == whole[::9]
        assert case.table(range(5), rows=5).to_pylist() == whole[:5]
        assert case.table([]).schema == case.builder().schema

    def test_rows_do_not_depend_on_the_hash_seed(self) -> None:
        requests = json.dumps([(case.corpus, case.config, case.split) for case in self.CASES])
        expected = [rows_digest(case.table(range(20))) for case in self.CASES]
        for seed in ("1", "2"):
            command = [sys.executable, "-P", "-c", IN_A_NEW_PROCESS, requests]
            printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
            assert printed.decode().split() == expected

    def test_splits_and_neighbouring_seeds_share_no_rows(self) -> None:
        for case in (case for case in self.CASES if case.independent):
            tables = [
                case.table(range(100), split, seed=seed, rows=100)
                for split in case.counts
                for seed in (7, 8)
            ]
            cells = pa.concat_tables(tables)[case.content].to_pylist()
            assert len({self.content_of(case, cell) for cell in cells}) == len(cells), case

    def test_a_changed_option_never_meets_a_stale_cache(self, case: Case, tmp_path: Path) -> None:
        seen = []
        for options in [{}, *map(dict, case.changes), {"rows": 9}]:
            count, last = case.builder(**options).num_rows(case.split), f"{case.split}[-6:]"
            rows = _rows_of(
                synthsets.load(case.corpus, case.config, split=last, cache_dir=tmp_path, **options)
            )
            assert rows == case.table(range(count - 6, count), **options).to_pylist()
            direct = builder_class(case.corpus)(str(tmp_path), config_name=case.config, **options)
            seen.append((str(rows), direct.cache_dir))
        assert all(len(set(values)) == len(seen) for values in zip(*seen, strict=True))

    def test_the_validator_accepts_real_rows_and_rejects_corrupted_ones(self, case: Case) -> None:
        builder, count = case.builder(), case.counts[case.split]
        builder.validate(case.table(range(0, count, max(1, count // 300))))
        table = case.table(range(20))
        rows = table.to_pylist()
        for name in table.column_names:
            for wrong in self.wrong_values(case, name, rows[17][name]):
                with pytest.raises(synthsets.InvalidRow, match=r"^row 17: \w+"):
                    builder.validate([*rows[:17], rows[17] | {name: wrong}, *rows[18:]])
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

    def test_the_card_is_fresh(self, corpus: str) -> None:
        builder = builder_class(corpus)
        text = card_path(builder).read_text(encoding="utf-8")
        assert text == recipe_card(builder).render(), f"run `synthsets card {corpus}`"

    def test_the_card_lists_every_config_and_the_default(self, corpus: str) -> None:
        builder, folder = builder_class(corpus), synthsets.path(corpus)
        names = [config.name for config in builder.BUILDER_CONFIGS]
        assert datasets.get_dataset_config_names(folder) == names
        assert datasets.load_dataset_builder(folder).config.name == builder.DEFAULT_CONFIG_NAME

    def test_bad_input_is_named_and_leaves_nothing(self, corpus: str, tmp_path: Path) -> None:
        place, first = tmp_path / "new", builder_class(corpus).recipe().config.listed_splits[0]
        for config, named_split, options, message in BAD_INPUT:
            split = named_split or first
            with pytest.raises(ValueError, match=message):
                synthsets.load(corpus, config, split=split, cache_dir=place, **options)
            with pytest.raises(ValueError, match=message):
                synthsets.generate(corpus, config, split, [0], **options)
            with pytest.raises(ValueError, match=message):
                synthsets.view(corpus, config, split, **options)
            with pytest.raises(ValueError, match=message):
                synthsets.build(corpus, config, splits=split, out=place, **options)
        assert not place.exists()
