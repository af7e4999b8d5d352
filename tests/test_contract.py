"""What every corpus promises. A new corpus inherits these tests by adding its cases."""

import json
import pickle
from dataclasses import dataclass, field

import datasets
import numpy as np
import pyarrow as pa
import pytest
from support import python, rows_digest, rows_of

import synthsets
from synthsets.delivery.card import card_path, recipe_card
from synthsets.delivery.virtual import shard_pattern
from synthsets.registry import builder_class


@dataclass
class Case:
    corpus: str
    config: str
    counts: dict
    digest: str  # of the first rows of every split; it may change only with the data version
    content: str  # the column that tells rows apart
    changes: list = field(default_factory=lambda: [{"seed": 1}])
    free: tuple = ()  # columns that a row alone cannot vouch for
    independent: bool = True  # whether each row has a random stream of its own

    def builder(self, **options):
        return builder_class(self.corpus).recipe(self.config, **options)

    @property
    def split(self):
        return list(self.counts)[-1]

    def table(self, indices, split=None, **options):
        return synthsets.generate(self.corpus, self.config, split or self.split, indices, **options)


def splits(train, validation, test):
    return {"train": train, "validation": validation, "test": test}


ENUMERATED = {"changes": [{"max_n": 30}], "independent": False}
SAMPLED = {"changes": [{"max_n": 60}, {"seed": 1}], "independent": False, "free": ("root_index",)}
CASES = [
    Case(
        "zoology_multihop",
        "N32-H4-V4096",
        splits(10**6, 5000, 10_000),
        "98c10b8dd9f3e980",
        "targets",
        free=("sample_id",),
    ),
    Case(
        "metaothello",
        "classic",
        splits(2 * 10**7, 10**5, 10**5),
        "4501cfbf89e30e59",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "nomidflip-boards",
        splits(10**6, 10**4, 10**4),
        "f165fb9c70676275",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "classic_delflank",
        splits(4 * 10**7, 200_000, 200_000),
        "ac9f3cb1f6f67de8",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "iago",
        splits(2 * 10**7, 10**5, 10**5),
        "48fc1c1592a9e503",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "cogito_probe_arith",
        "seq1024",
        splits(4096, 256, 256),
        "d6751d4415ee0855",
        "context",
        changes=[{"seed": 1}, {"evidence": "removed"}],
        free=("seed",),
    ),
    Case(
        "cogito_probe_arith",
        "strict-seq4096",
        splits(2048, 256, 256),
        "91a8cfb74572c5ba",
        "context",
        free=("seed",),
    ),
    Case(
        "extremal",
        "salem_spencer",
        {"train": 115},
        "5d634e4ec008a186",
        "solutions",
        free=("n",),
        **ENUMERATED,
    ),
    Case(
        "extremal",
        "gemma4_ssset_roots",
        {"train": 179_208},
        "ec969e3e3ba6756b",
        "state",
        free=("n", "required_removals", "shift"),
        **ENUMERATED,
    ),
    Case(
        "extremal",
        "gemma4_ssset_rules",
        {"train": 1536, "validation": 192},
        "df3e2d008e2198f4",
        "messages",
        changes=[{"seed": 1}, {"max_n": 30}],
    ),
    Case(
        "extremal",
        "gemma4_ssset_repair_exclusions",
        {"reference": 64},
        "6ae288dfdb6a41aa",
        "state",
        **SAMPLED | {"free": ("n", "root_index")},
    ),
    Case(
        "extremal", "gemma4_ssset_repairs", {"train": 1567}, "72da965c1755065a", "moves", **SAMPLED
    ),
]
FEW = 40


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.corpus}-{case.config}")


every_case = over(CASES)
every_corpus = pytest.mark.parametrize("corpus", synthsets.corpora())


def test_every_registered_corpus_has_cases():
    assert {case.corpus for case in CASES} == set(synthsets.corpora())


@every_case
def test_schema_counts_and_size(case):
    builder = case.builder()
    assert {split: builder.num_rows(split) for split in builder.config.listed_splits} == case.counts
    count = case.counts[case.split]
    table = case.table(range(0, count, max(1, count // 200)))
    table.validate(full=True)
    assert table.schema == builder.schema
    assert table.nbytes / len(table) * count == pytest.approx(
        builder.outline(case.split)[1], rel=0.25
    )


@every_case
def test_digests_are_pinned(case):
    tables = [
        case.table([*range(FEW), count // 2, count - 1], split)
        for split, count in case.counts.items()
    ]
    assert (case.builder().data_version, rows_digest(pa.concat_tables(tables))) == (1, case.digest)


@pytest.mark.loading
@every_case
def test_our_routes_give_the_same_rows(case, tmp_path):
    expected, part = case.table(range(FEW)).to_pylist(), f"{case.split}[:{FEW}]"
    assert (
        rows_of(synthsets.load(case.corpus, case.config, split=part, cache_dir=tmp_path))
        == expected
    )
    streamed = synthsets.load(case.corpus, case.config, streaming=True)[case.split]
    assert list(streamed.take(FEW)) == expected
    view = pickle.loads(pickle.dumps(synthsets.view(case.corpus, case.config, case.split)))
    assert (
        json.loads(json.dumps(list(view[:FEW]), default=lambda array: array.tolist())) == expected
    )


@pytest.mark.loading
@every_case
def test_the_builder_works_when_used_directly(case, tmp_path):
    expected = case.table(range(12), rows=12).to_pylist()
    builder = builder_class(case.corpus)(cache_dir=str(tmp_path), config_name=case.config, rows=12)
    assert isinstance(builder, datasets.GeneratorBasedBuilder)
    assert list(builder.as_streaming_dataset(case.split).take(12)) == expected
    builder.download_and_prepare()
    assert rows_of(builder.as_dataset(case.split))[:12] == expected
    assert (tmp_path / case.corpus).is_dir()


@pytest.mark.loading
@every_case
def test_stock_load_dataset_gives_the_same_rows(case, tmp_path):
    count, folder = case.counts[case.split], synthsets.path(case.corpus)
    streamed = datasets.load_dataset(folder, case.config, streaming=True)
    assert list(streamed) == list(case.counts)
    assert list(streamed[case.split].take(FEW)) == case.table(range(FEW)).to_pylist()
    files = {case.split: shard_pattern(case.builder(), case.split)}
    cached = datasets.load_dataset(
        folder, case.config, data_files=files, split=case.split, cache_dir=str(tmp_path), num_proc=2
    )
    assert len(cached) == count
    assert cached.features == datasets.Features.from_arrow_schema(case.builder().schema)
    picks = [0, count // 3, count - 1]
    assert rows_of(cached.select(picks)) == case.table(picks).to_pylist()


@pytest.mark.loading
@pytest.mark.parametrize("format", ["parquet", "arrow"])
@every_case
def test_built_folders_give_the_same_rows(case, format, tmp_path):
    out, shard_bytes = tmp_path / "out", 7 * case.builder().row_bytes()
    synthsets.build(
        case.corpus, case.config, out=out, format=format, rows=20, max_shard_bytes=shard_bytes
    )
    if format == "parquet":
        loaded = datasets.load_dataset(str(out), case.config, cache_dir=str(tmp_path / "cache"))
    else:
        loaded = datasets.load_from_disk(out / case.config)
    assert list(loaded) == list(case.counts)
    for split, dataset in loaded.items():
        expected = case.table(range(case.builder(rows=20).num_rows(split)), split, rows=20)
        assert dataset.features == datasets.Features.from_arrow_schema(expected.schema)
        assert rows_of(dataset) == expected.to_pylist()
    assert synthsets.verify(out).problems == []
    assert synthsets.verify(out, case.corpus, case.config, rows=20).equals_ours


@every_case
def test_rows_do_not_depend_on_batching_or_order(case):
    count = min(150, case.counts[case.split])
    whole = case.table(range(count)).to_pylist()
    shuffled = [*np.random.default_rng(0).permutation(count).tolist(), 3, 3]
    assert case.table(shuffled).to_pylist() == [whole[index] for index in shuffled]
    assert [case.table([index]).to_pylist()[0] for index in range(0, count, 9)] == whole[::9]
    assert case.table(range(5), rows=5).to_pylist() == whole[:5]
    assert case.table([]).schema == case.builder().schema


def test_rows_do_not_depend_on_the_hash_seed():
    code = """
import hashlib, json, sys, synthsets
for request in json.loads(sys.argv[1]):
    rows = synthsets.generate(*request, range(20)).to_pylist()
    print(hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16])
"""
    requests = json.dumps([(case.corpus, case.config, case.split) for case in CASES])
    expected = [rows_digest(case.table(range(20))) for case in CASES]
    for hash_seed in (1, 2):
        assert python(code, requests, env={"PYTHONHASHSEED": hash_seed}).split() == expected


@over([case for case in CASES if case.independent])
def test_splits_and_neighbouring_seeds_share_no_rows(case):
    tables = [case.table(range(100), split, seed=seed) for split in case.counts for seed in (7, 8)]
    contents = pa.concat_tables(tables)[case.content].to_pylist()
    if case.content == "context":  # the filler differs with the seed anyway
        contents = [context.rpartition(".")[0] for context in contents]
    assert len(set(map(str, contents))) == len(contents)


@pytest.mark.loading
@every_case
def test_a_changed_option_never_meets_a_stale_cache(case, tmp_path):
    seen = []
    for options in [{}, *case.changes, {"rows": 9}]:
        count = case.builder(**options).num_rows(case.split)
        last = f"{case.split}[-6:]"
        loaded = synthsets.load(case.corpus, case.config, split=last, cache_dir=tmp_path, **options)
        assert rows_of(loaded) == case.table(range(count - 6, count), **options).to_pylist()
        direct = builder_class(case.corpus)(str(tmp_path), config_name=case.config, **options)
        seen.append((str(rows_of(loaded)), direct.cache_dir))
    assert all(len(set(values)) == len(seen) for values in zip(*seen, strict=True))


def corrupted(value):
    if isinstance(value, list):
        return [*value[:-1], corrupted(value[-1])] if value else [0]
    if isinstance(value, dict):
        return {key: corrupted(item) for key, item in value.items()}
    return (
        not value
        if isinstance(value, bool)
        else "x" + value
        if isinstance(value, str)
        else value + 1
    )


@every_case
def test_the_validator_accepts_real_rows_and_rejects_corrupted_ones(case):
    count = case.counts[case.split]
    synthsets.validate(case.corpus, case.config, case.table(range(0, count, max(1, count // 300))))
    table = case.table(range(FEW))
    rows = table.to_pylist()
    for name in table.column_names:
        value = rows[17][name]
        wrong = [None]
        if name not in case.free:
            wrong.append([*value[:-1], 0] if name == "state" else corrupted(value))
        if isinstance(value, list) and name != "state":
            wrong.append(value[:-1])
        for replacement in wrong:
            changed = [*rows[:17], rows[17] | {name: replacement}, *rows[18:]]
            with pytest.raises(synthsets.InvalidRow, match=r"^row 17: \w+"):
                synthsets.validate(case.corpus, case.config, changed)
        with pytest.raises(ValueError, match=f"'{name}' is missing"):
            synthsets.validate(case.corpus, case.config, table.drop_columns(name))


@every_corpus
def test_the_card_is_fresh(corpus):
    builder = builder_class(corpus)
    text = card_path(builder).read_text(encoding="utf-8")
    assert text == recipe_card(builder).render(), f"run `synthsets card {corpus}`"


@pytest.mark.loading
@every_corpus
def test_the_card_lists_every_config_and_the_default(corpus):
    builder, folder = builder_class(corpus), synthsets.path(corpus)
    names = [config.name for config in builder.BUILDER_CONFIGS]
    assert datasets.get_dataset_config_names(folder) == names
    assert datasets.load_dataset_builder(folder).config.name == builder.DEFAULT_CONFIG_NAME


@every_corpus
@pytest.mark.parametrize(
    ("config", "split", "options", "message"),
    [
        ("nonsense", "train", {}, "unknown config 'nonsense'"),
        (None, "training", {}, "unknown split 'training'; choose from train"),
        (None, "train", {"sed": 1}, "unknown option 'sed'; choose from rows, seed"),
        (None, "train", {"rows": -1}, "rows must be an integer from 0 to .*, not -1"),
        (None, "train", {"rows": {"trian": 5}}, "unknown split 'trian'"),
        (None, "train", {"seed": 1.5}, "seed must be an integer .*, not 1.5"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(corpus, config, split, options, message, tmp_path):
    place = tmp_path / "new"
    for attempt in (
        lambda: synthsets.load(corpus, config, split=split, cache_dir=place, **options),
        lambda: synthsets.generate(corpus, config, split, [0], **options),
        lambda: synthsets.view(corpus, config, split, **options),
        lambda: synthsets.build(corpus, config, splits=split, out=place, **options),
    ):
        with pytest.raises(ValueError, match=message):
            attempt()
    assert not place.exists()


@every_case
def test_an_index_out_of_range_is_named(case):
    count = case.counts[case.split]
    for index in (-1, count, 2**70):
        with pytest.raises(IndexError, match=f"index {index} .* rows 0 to {count - 1:,}"):
            case.table([0, index])
    with pytest.raises(IndexError):
        case.table(range(10**14))
    with pytest.raises(ValueError, match="integers"):
        case.table([0.5])
