"""Trains and evaluates on two ranks in each way that the manual shows. A test runs it by torchrun.

Each rank writes what it saw to `<rank>.json`, for that test to check.
"""

import json
from importlib import import_module
from pathlib import Path

import torch
from accelerate.utils import gather_object
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

import synthsets
from synthsets.kit import Collator, pick_answers

BATCH_SIZE = 2
PAIR_COUNTS = (4, 8, 16)
CONFIG_TEMPLATES = {"zoology_multihop": "N{}-H2-V64", "zoology_mqar": "L64-N{}-V64"}


def train_and_record_lengths(trainer):
    """Return the distinct lengths of the rows in each training step."""
    lengths = []

    def record(module, args, kwargs):
        lengths.append(kwargs["attention_mask"].sum(dim=1).unique().tolist())

    with trainer.model.register_forward_pre_hook(record, with_kwargs=True):
        trainer.train()
    return lengths


def predict_on_a_mixture(model, arguments, corpus):
    """Return the predictions that `Trainer` gathers from all ranks, and those of this one alone."""
    configs = [CONFIG_TEMPLATES[corpus].format(pairs) for pairs in PAIR_COUNTS]
    test = synthsets.mix([synthsets.view(corpus, config, "test") for config in configs], rows=13)
    collate = import_module(f"synthsets.{corpus}").DecoderCollator("pt")
    predictions = {}

    def record(output):
        predictions["gathered"] = output.predictions.tolist()
        return {}

    trainer = Trainer(
        model,
        arguments,
        collate,
        preprocess_logits_for_metrics=pick_answers,
        compute_metrics=record,
    )
    trainer.evaluate(test)
    batch = collate(test)
    predictions["alone"] = pick_answers(model(batch["input_ids"]), batch["labels"]).tolist()
    return predictions


torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=140, n_embd=8, n_layer=1, n_head=1))
arguments = TrainingArguments(
    "run",
    num_train_epochs=1,
    per_device_train_batch_size=BATCH_SIZE,
    per_device_eval_batch_size=BATCH_SIZE,
    train_sampling_strategy="sequential",
    remove_unused_columns=False,
    save_strategy="no",
    report_to="none",
    use_cpu=True,
)
rank = arguments.process_index
world_size = arguments.world_size
results = {}

views = [synthsets.sequences("zoology_mqar", f"L{4 * n}-N{n}-V64", "train") for n in PAIR_COUNTS]
stages = [(16, [1, 0, 0]), (16, [0, 1, 1])]
train = synthsets.curriculum(views, stages, block=BATCH_SIZE * world_size)
trainer = Trainer(model, arguments, Collator("pt"), train)
results["lengths by step"] = train_and_record_lengths(trainer)
model.eval()

for corpus in CONFIG_TEMPLATES:
    results[corpus] = predict_on_a_mixture(model, arguments, corpus)
if rank == 0:
    # This would hang if `pick_answers` waited for the other rank.
    batch = Collator("pt")(views[0][:2])
    results["shape picked by one rank"] = pick_answers(batch["input_ids"], batch["labels"]).shape

shard_report = synthsets.evaluate(model, train.shard(world_size, rank), return_tensors="pt")
results["joined report"] = str(synthsets.report(gather_object([shard_report])))
results["whole report"] = str(synthsets.evaluate(model, train, return_tensors="pt"))

batches = train.batch(BATCH_SIZE, Collator("pt"))
loaders = {
    "prepared": trainer.accelerator.prepare(DataLoader(batches, collate_fn=lambda one: one[0])),
    "sharded": DataLoader(batches.shard(world_size, rank), batch_size=None),
    "every batch": batches,
}
for name, loader in loaders.items():
    results[name] = sorted(batch["input_ids"].tolist() for batch in loader)

Path(f"{rank}.json").write_text(json.dumps(results))
torch.distributed.destroy_process_group()
