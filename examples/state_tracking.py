"""Train small sequence models on short rows of parity and S3, and test them on long rows."""

import argparse
from functools import partial

import torch
from torch import nn
from torch.nn import functional

import synthsets
from synthsets.kit import Collator

WIDTH = 32
BATCH_SIZE = 64
# Each task's training config, and its test configs. The first of those is no longer than training.
TASKS = {
    "parity": ("parity-L3-40", ["parity-L32-32", "parity-L40-256"]),
    "S3": ("S3-L16", ["S3-L16", "S3-L32", "S3-L64", "S3-L128"]),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=800, help="of each run")
parser.add_argument("--seeds", type=int, default=3, help="for each model and task")
parser.add_argument("--test-rows", type=int, default=1000, help="of each config")
arguments = parser.parse_args()


class GRU(nn.GRU):
    def __init__(self):
        super().__init__(WIDTH, WIDTH, batch_first=True)

    def forward(self, inputs):
        return super().forward(inputs)[0]


class DiagonalRNN(nn.Module):
    """Each token scales the state by its eigenvalues, which lie from `lowest` to 1, as in Mamba."""

    def __init__(self, lowest):
        super().__init__()
        self.lowest = lowest
        self.start = nn.Parameter(torch.randn(WIDTH))
        self.inward = nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, inputs):
        gates, values = self.inward(inputs).chunk(2, dim=-1)
        eigenvalues = self.lowest + (1 - self.lowest) * (gates.clamp(-1, 1) + 1) / 2
        updates = (1 - eigenvalues.abs()) * values
        state, states = self.start, []
        for eigenvalue, update in zip(eigenvalues.unbind(1), updates.unbind(1), strict=True):
            state = eigenvalue * state + update
            states.append(state)
        return torch.stack(states, dim=1)


class Reflections(nn.Module):
    """Each token reflects each head's state `count` times, as in DeltaProduct."""

    def __init__(self, count, heads=8):
        super().__init__()
        self.count = count
        self.start = nn.Parameter(torch.randn(heads, WIDTH // heads))
        self.keys = nn.Linear(WIDTH, count * WIDTH)
        self.betas = nn.Linear(WIDTH, count * heads)

    def forward(self, inputs):
        shape = len(inputs), -1, len(self.start)  # rows, reflections in turn, heads
        keys = functional.normalize(self.keys(inputs).view(*shape, self.start.shape[1]), dim=-1)
        # A beta of 0 leaves the state alone, and one of 2 is a full reflection.
        betas = (self.betas(inputs) + 1).clamp(0, 2).view(*shape, 1)
        state, states = self.start, []
        for key, scaled_key in zip(keys.unbind(1), (betas * keys).unbind(1), strict=True):
            state = state - scaled_key * (key * state).sum(-1, keepdim=True)
            states.append(state)
        return torch.stack(states[self.count - 1 :: self.count], dim=1).flatten(2)


def rotate(vectors):
    """Apply rotary position embeddings to (rows, heads, tokens, width)."""
    first, second = vectors.chunk(2, dim=-1)
    tokens, pairs = first.shape[-2:]
    angles = torch.arange(tokens)[:, None] * 10_000 ** -(torch.arange(pairs) / pairs)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def mlp(outputs):
    return nn.Sequential(
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, outputs)
    )


class AttentionBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.inward = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.outward = nn.Linear(WIDTH, WIDTH)
        self.mlp = mlp(WIDTH)

    def forward(self, stream):
        heads = self.inward(stream).unflatten(-1, (3, 2, -1))  # query, key and value; two heads
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        read = functional.scaled_dot_product_attention(
            rotate(query), rotate(key), value, is_causal=True
        )
        stream = stream + self.outward(read.transpose(1, 2).flatten(2))
        return stream + self.mlp(stream)


def transformer():
    return nn.Sequential(AttentionBlock(), AttentionBlock())


# Each model's name, the tags that tell its variants apart, its layer, and its tasks.
MODELS = [
    ("GRU", {}, GRU, TASKS),
    ("Transformer", {}, transformer, TASKS),
    ("diagonal RNN", {"eigenvalues": "[0, 1]"}, partial(DiagonalRNN, lowest=0), TASKS),
    ("diagonal RNN", {"eigenvalues": "[-1, 1]"}, partial(DiagonalRNN, lowest=-1), TASKS),
    ("Householder RNN", {"reflections": 1}, partial(Reflections, count=1), ["S3"]),
    ("Householder RNN", {"reflections": 2}, partial(Reflections, count=2), ["S3"]),
]


def train(make_layer, config, seed):
    torch.manual_seed(seed)
    rows = arguments.steps * BATCH_SIZE
    view = synthsets.sequences("state_tracking", config, "train", rows=rows, seed=seed)
    model = nn.Sequential(nn.Embedding(view.vocab_size, WIDTH), make_layer(), mlp(view.vocab_size))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    cycle = max(arguments.steps, 20)  # PyTorch divides by zero if the warm-up is one step long
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.01, total_steps=cycle, pct_start=0.1, cycle_momentum=False
    )
    for batch in view.batch(BATCH_SIZE, Collator("pt")):
        logits, labels = model(batch["input_ids"])[:, :-1], batch["labels"][:, 1:]
        loss = functional.cross_entropy(logits.flatten(0, 1), labels.flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    return model


reports = []
for name, tags, make_layer, tasks in MODELS:
    for task in tasks:
        train_config, test_configs = TASKS[task]
        test = synthsets.concatenate(
            synthsets.sequences("state_tracking", config, "test", rows=arguments.test_rows)
            for config in test_configs
        )
        for seed in range(arguments.seeds):
            run = tags | {"seed": seed}
            print(f"training {name} on {train_config} with {run}", flush=True)
            model = train(make_layer, train_config, seed)
            reports.append(synthsets.evaluate(model, test, model=name, tags=run))

# Runs that differ only in their seed share a line, whose interval allows for their spread.
report = synthsets.report(reports)
print(report)
report.plot("state_tracking.png")
