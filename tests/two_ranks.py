"""Run by torchrun. Each rank writes down what it saw of the manual's ways to train and evaluate."""

import json
from importlib import import_module
from pathlib import Path

import torch
from accelerate.utils import gather_object
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

import synthsets
from synthsets.kit import Collator, pick_answers

SIZE, LOADS = 2, (4, 8, 16)
torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=140, n_embd=8, n_layer=1, n_head=1))
arguments = TrainingArguments(
    "run",
    num_train_epochs=1,
    per_device_train_batch_size=SIZE,
    per_device_eval_batch_size=SIZE,
    train_sampling_strategy="sequential",
    remove_unused_columns=False,
    save_strategy="no",
    report_to="none",
    use_cpu=True,
)
rank, ranks, seen = arguments.process_index, arguments.world_size, {"steps": []}


def note_lengths(module, given, named):
    seen["steps"].append(named["attention_mask"].sum(dim=1).unique().tolist())


views = [synthsets.sequences("zoology_mqar", f"L{4 * n}-N{n}-V64", "train") for n in LOADS]
train = synthsets.curriculum(views, [(16, [1, 0, 0]), (16, [0, 1, 1])], block=SIZE * ranks)
trainer = Trainer(model, arguments, Collator("pt"), train)
with model.register_forward_pre_hook(note_lengths, with_kwargs=True):
    trainer.train()
model.eval()

for corpus, config in {"zoology_multihop": "N{}-H2-V64", "zoology_mqar": "L64-N{}-V64"}.items():
    kit, found = import_module(f"synthsets.{corpus}"), seen.setdefault(corpus, {})
    test = synthsets.mix([synthsets.view(corpus, config.format(n), "test") for n in LOADS], rows=13)
    collate = kit.DecoderCollator("pt")
    Trainer(
        model,
        arguments,
        collate,
        preprocess_logits_for_metrics=pick_answers,
        compute_metrics=lambda made, found=found: (
            found.update(gathered=made.predictions.tolist()) or {}
        ),
    ).evaluate(test)
    batch = collate(test)
    found["alone"] = pick_answers(model(batch["input_ids"]), batch["labels"]).tolist()
if rank == 0:
    batch = Collator("pt")(views[0][:2])
    seen["picked by one rank"] = pick_answers(batch["input_ids"], batch["labels"]).shape

mine = synthsets.evaluate(model, train.shard(ranks, rank), return_tensors="pt")
seen["report"] = str(synthsets.report(gather_object([mine])))
seen["whole report"] = str(synthsets.evaluate(model, train, return_tensors="pt"))

batches = train.batch(SIZE, Collator("pt"))
loaders = {
    "prepared": trainer.accelerator.prepare(DataLoader(batches, collate_fn=lambda one: one[0])),
    "sharded": DataLoader(batches.shard(ranks, rank), batch_size=None),
    "every batch": batches,
}
for name, loader in loaders.items():
    seen[name] = sorted(batch["input_ids"].tolist() for batch in loader)
Path(f"{rank}.json").write_text(json.dumps(seen))
torch.distributed.destroy_process_group()
