"""A curriculum refuses a `DataLoader` that reads it out of order, and nothing else."""

from itertools import product

import numpy as np
import pytest

import synthsets
from synthsets.kit import Collator

torch = pytest.importorskip("torch", reason="needs the train extra")
from torch.utils.data import (  # noqa: E402
    BatchSampler,
    ConcatDataset,
    DataLoader,
    DistributedSampler,
    RandomSampler,
    Subset,
)

REFUSAL = 'out of order.*train_sampling_strategy="sequential"'


def make_curriculum(rows=101):
    """Return a curriculum in which each row's `sample_id` is its position."""
    view = synthsets.view("zoology_mqar", "L16-N4-V8192", "train").select_columns("sample_id")
    half = rows // 2
    return synthsets.curriculum([view, view[half:]], [(half, [1, 0]), (rows - half, [0, 1])])


def read_ids(loader):
    return [number for batch in loader for number in np.ravel(batch["sample_id"]).tolist()]


@pytest.fixture(autouse=True)
def seed_the_samplers():
    torch.manual_seed(0)


@pytest.mark.parametrize("batch_size", [None, 1, 2, 64])
@pytest.mark.parametrize(
    "transform",
    [
        lambda rows: rows,
        lambda rows: rows[10:].shard(2, 1).select_columns("sample_id"),
        lambda rows: rows.batch(1),
        lambda rows: rows.batch(1).shard(2, 1),
        lambda rows: synthsets.concatenate([rows, rows.shuffle(0)]),
        lambda rows: synthsets.mix([rows, rows]),
        lambda rows: Subset(rows, range(5, 90)),
        lambda rows: ConcatDataset([rows, rows, rows]),
    ],
)
def test_a_loader_is_refused_if_and_only_if_it_shuffles(transform, batch_size):
    dataset = transform(make_curriculum())
    with pytest.raises(ValueError, match=REFUSAL):
        read_ids(DataLoader(dataset, batch_size, shuffle=True))
    in_order = read_ids(dataset[index] for index in range(len(dataset)))
    assert read_ids(DataLoader(dataset, batch_size)) == in_order


@pytest.mark.parametrize(
    "get_keywords",
    [
        lambda rows: {"sampler": DistributedSampler(rows, 2, 1)},
        lambda rows: {"sampler": range(100, -1, -1)},
        lambda rows: {"sampler": BatchSampler(RandomSampler(rows), 8, False), "batch_size": None},
        lambda rows: {"batch_sampler": [range(start, start + 8) for start in (8, 40, 24, 80)]},
        lambda rows: {"shuffle": True, "batch_size": 4, "num_workers": 2},
    ],
)
def test_other_ways_to_read_out_of_order_are_refused(get_keywords):
    rows = make_curriculum()
    with pytest.raises(ValueError, match=REFUSAL):
        read_ids(DataLoader(rows, **get_keywords(rows)))


@pytest.mark.parametrize(
    "transform",
    [
        lambda rows: rows.shuffle(0),
        lambda rows: rows.shuffle(0)[::-1].batch(1),
        lambda rows: rows.batch(1).shuffle(0),
        lambda rows: synthsets.mix([rows.shuffle(0)]),
    ],
)
def test_after_an_explicit_shuffle_any_order_is_allowed(transform):
    loader = DataLoader(transform(make_curriculum()), 8, shuffle=True)
    assert sorted(read_ids(loader)) == list(range(101))


def test_indexing_is_allowed_in_any_order_even_while_a_loader_runs():
    rows = make_curriculum()
    order = np.random.default_rng(0).permutation(101).tolist()
    for dataset in (rows, rows.batch(1), Subset(rows, range(101))):
        assert read_ids(dataset[index] for index in order) == order
    assert read_ids([rows[order]]) == order
    loader = DataLoader(rows, 50, collate_fn=lambda batch: rows[order])
    assert read_ids(loader) == order * 3


@pytest.mark.parametrize(
    "sampler",
    [
        [*range(60, 101), *range(101), *range(1, 101, 3)],  # resumes, and goes on for two epochs
        [0, 3, 4, 5, 50, 51, 99],  # filters
        [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5],  # as in GRPO
    ],
)
def test_samplers_that_keep_the_order_are_allowed(sampler):
    assert read_ids(DataLoader(make_curriculum(), 4, sampler=sampler)) == sampler


def test_several_epochs_workers_and_loaders_are_allowed():
    rows = make_curriculum()
    ids = list(range(101))
    loader = DataLoader(rows, 4, num_workers=2, persistent_workers=True)
    for _ in range(3):
        next(iter(loader))
        assert read_ids(loader) == ids
    side_by_side = zip(DataLoader(rows), DataLoader(rows, sampler=ids[20:]), strict=False)
    assert read_ids(ahead for _, ahead in side_by_side) == ids[20:]


def test_ranks_that_pad_their_last_batches_are_allowed():
    data_loader = pytest.importorskip("accelerate.data_loader")
    for length, ranks, batch_size in product((3, 10, 20, 37), (2, 3, 8), (1, 3, 8)):
        rows = make_curriculum(length)
        for rank in range(ranks):
            sampler = DistributedSampler(rows, ranks, rank, shuffle=False)
            assert read_ids(DataLoader(rows, batch_size, sampler=sampler)) == list(sampler)
            batches = BatchSampler(range(length), batch_size, drop_last=False)
            share = data_loader.BatchSamplerShard(batches, ranks, rank)
            expected = [index for batch in share for index in batch]
            assert read_ids(DataLoader(rows, batch_sampler=share)) == expected


@pytest.mark.slow
def test_trainer_is_refused_until_it_is_sequential_and_then_it_resumes(tmp_path):
    pytest.importorskip("accelerate", reason="needs the train extra")
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    views = [synthsets.sequences("zoology_mqar", f"L{n}-N4-V64", "train") for n in (16, 32)]
    curriculum = synthsets.curriculum(views, [(16, [1, 0]), (16, [0, 1])], block=8)

    def lengths_by_step(checkpoint=None, **arguments):
        model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_embd=8, n_layer=1, n_head=1))
        lengths = []
        model.register_forward_pre_hook(
            lambda _, __, inputs: lengths.append(inputs["input_ids"].shape[1]), with_kwargs=True
        )
        settings = {"num_train_epochs": 2, "save_steps": 1, "report_to": "none", "use_cpu": True}
        arguments = TrainingArguments(tmp_path, **settings, **arguments)
        Trainer(model, arguments, Collator("pt"), curriculum).train(checkpoint)
        return lengths

    with pytest.raises(ValueError, match=REFUSAL):
        lengths_by_step()
    assert not list(tmp_path.glob("checkpoint-*"))
    sequential = {"train_sampling_strategy": "sequential"}
    assert lengths_by_step(**sequential) == [16, 16, 32, 32] * 2
    resumed = lengths_by_step(tmp_path / "checkpoint-3", dataloader_num_workers=2, **sequential)
    assert resumed == [32, 16, 16, 32, 32]
