"""Train softmax attention and a fixed-state model with one loop, and see where each fails."""

import argparse
from itertools import chain, islice

import torch
from torch import nn
from torch.nn import functional

import synthsets
from synthsets.kit import Collator

STATE = 8  # the width of the fixed-state model's queries and keys
PAIR_COUNTS = (2, 4, 8, 16, 32)
MODELS = {"softmax attention": False, "fixed state": True}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000, help="on MQAR; two hops take twice as many")
parser.add_argument("--seeds", type=int, default=3, help="for each model, on MQAR")
parser.add_argument("--hop-seeds", type=int, default=5, help="for attention, on two hops")
parser.add_argument("--test-rows", type=int, default=500, help="of each config")
arguments = parser.parse_args()


class Block(nn.Module):
    def __init__(self, width, fixed_state):
        super().__init__()
        self.fixed_state = fixed_state
        key_width = STATE if fixed_state else width
        self.sizes = [key_width, key_width, width]  # queries, keys, values
        self.norm = nn.LayerNorm(width)
        self.inward = nn.Linear(width, sum(self.sizes))
        self.outward = nn.Linear(width, width)
        # A causal depthwise convolution, which brings a record's key to its value.
        self.taps = nn.Parameter(torch.empty(3, sum(self.sizes)).uniform_(-0.5, 0.5))

    def forward(self, stream):
        past = functional.pad(self.inward(self.norm(stream)), (0, 0, 2, 0))
        oldest, older, own = self.taps
        mixed = oldest * past[:, :-2] + older * past[:, 1:-1] + own * past[:, 2:]
        query, key, value = mixed.unsqueeze(1).split(self.sizes, dim=-1)
        if self.fixed_state:  # with no softmax, the past is one sum of keys times values
            read = (query @ key.mT / STATE).tril() @ value
        else:
            read = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return stream + self.outward(read.squeeze(1))


class Model(nn.Module):
    def __init__(self, vocab_size, blocks, width, fixed_state=False):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        layers = [Block(width, fixed_state) for _ in range(blocks)]
        self.body = nn.Sequential(*layers, nn.LayerNorm(width))

    def forward(self, ids):
        return self.body(self.embedding(ids)) @ self.embedding.weight.T


def train(views, seed, answers, steps, **shape):
    """Train a new model. Each step takes a batch of about `answers` answers from the next view."""
    torch.manual_seed(seed)
    model = Model(max(view.vocab_size for view in views), **shape)
    loaders = []
    for view in views:
        rows = answers // int((view[0]["labels"] != -100).sum())
        loaders.append(view.shuffle(seed).batch(rows, Collator("pt")))
    optimizer = torch.optim.AdamW(
        model.parameters(), 0.01, betas=(0.9, 0.98), weight_decay=0.1, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 50, 1, 4 * (1 - step / steps))
    )
    for batch in islice(chain.from_iterable(zip(*loaders, strict=False)), steps):
        logits, labels = model(batch["input_ids"])[:, :-1], batch["labels"][:, 1:]
        loss = functional.cross_entropy(logits[labels != -100], labels[labels != -100])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    return model


def recall(split, **options):
    configs = [f"L{4 * pairs}-N{pairs}-V256" for pairs in PAIR_COUNTS]
    return [
        synthsets.sequences("zoology_mqar", config, split, order="shuffled", **options)
        for config in configs
    ]


def by_load():
    """Return a report for each model and seed, on each number of pairs."""
    test = synthsets.concatenate(recall("test", rows=arguments.test_rows))
    reports = []
    for name, fixed_state in MODELS.items():
        for seed in range(arguments.seeds):
            shape = {"blocks": 2, "width": 64, "fixed_state": fixed_state}
            model = train(recall("train"), seed, 256, arguments.steps, **shape)
            reports.append(synthsets.evaluate(model, test, model=name, tags={"seed": seed}))
    return reports


def by_hop():
    """Return a report for each seed of attention, on each of two hops."""
    views = [synthsets.sequences("zoology_multihop", "N4-H2-V64", "train")]
    test = synthsets.sequences("zoology_multihop", "N8-H2-V64", "test", rows=arguments.test_rows)
    reports = []
    for seed in range(arguments.hop_seeds):
        model = train(views, seed, 128, 2 * arguments.steps, blocks=3, width=32)
        report = synthsets.evaluate(model, test, model="softmax attention", tags={"seed": seed})
        first, second = report.table["score"]
        print(f"seed {seed}: {first:.2f} on the first hop, {second:.2f} on the second", flush=True)
        reports.append(report)
    return reports


# Runs that differ only in their seed share a line, whose interval allows for their spread.
report = synthsets.report(by_load() + by_hop())
print(report)
report.plot("architectures.png")
