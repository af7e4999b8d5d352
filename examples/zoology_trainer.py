"""Train a small transformer on multi-hop recall with `transformers.Trainer`, storing no data."""

import argparse
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, Trainer, TrainingArguments, set_seed

import synthsets
from synthsets.zoology_multihop import (
    DecoderCollator,
    ZoologyMultihopConfig,
    answer_positions,
    score,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--config", default="N2-H1-V16", help="small enough to learn on a CPU")
parser.add_argument("--steps", type=int, default=2500)
arguments = parser.parse_args()

set_seed(0)
model = AutoModelForCausalLM.from_config(
    LlamaConfig(
        vocab_size=ZoologyMultihopConfig(arguments.config).shape.vocabulary,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=4,
        num_attention_heads=4,
        initializer_range=0.08,
    )
)
with TemporaryDirectory() as output_dir:
    trainer = Trainer(
        model,
        TrainingArguments(
            output_dir,
            max_steps=arguments.steps,
            per_device_train_batch_size=64,
            per_device_eval_batch_size=256,
            learning_rate=2e-3,
            warmup_steps=100,
            remove_unused_columns=False,  # the collator needs columns that the model does not take
            dataloader_pin_memory=torch.cuda.is_available(),
            save_strategy="no",
            report_to="none",
        ),
        train_dataset=synthsets.view("zoology_multihop", arguments.config, "train"),
        data_collator=DecoderCollator(return_tensors="pt"),
        preprocess_logits_for_metrics=lambda logits, labels: logits[
            :, answer_positions(labels)
        ].argmax(-1),
    )
    trainer.train()
    test = synthsets.view("zoology_multihop", arguments.config, "test", rows=2000)
    predictions = trainer.predict(test).predictions
print(score(test, predictions))
