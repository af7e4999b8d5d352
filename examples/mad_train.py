"""Train a small transformer on one setting of MAD, or on all 66, and score it beside the floor."""

import argparse

import torch
from torch import nn
from torch.nn import functional

import synthsets
from synthsets.mad import SWEEP, Mad, mad_score, score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--config", default="recall-L128-V16")
parser.add_argument("--sweep", action="store_true", help="run every setting, in place of --config")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--width", type=int, default=32)
parser.add_argument("--batch-size", type=int, default=32)
parser.add_argument("--rates", type=float, nargs="+", default=[0.01], help="learning rates to try")
parser.add_argument("--decays", type=float, nargs="+", default=[0.1], help="weight decays to try")
parser.add_argument("--max-steps", type=int, help="stop each run early, to try the script out")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--device", default="cpu")
arguments = parser.parse_args()


class Block(nn.Module):
    """Causal attention after a short convolution, and then SwiGLU. Put your own mixer here."""

    def __init__(self, width):
        super().__init__()
        self.mixer_norm, self.mlp_norm = nn.RMSNorm(width), nn.RMSNorm(width)
        self.convolution = nn.Conv1d(width, width, 3, padding=2, groups=width)
        self.mixer_in, self.mixer_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp_in, self.mlp_out = nn.Linear(width, 4 * width), nn.Linear(2 * width, width)

    def forward(self, hidden):
        recent = self.convolution(self.mixer_norm(hidden).mT)[..., :-2].mT
        query, key, value = self.mixer_in(recent).unsqueeze(1).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        hidden = hidden + self.mixer_out(attended.squeeze(1))
        gate, update = self.mlp_in(self.mlp_norm(hidden)).chunk(2, dim=-1)
        return hidden + self.mlp_out(functional.silu(gate) * update)


def sinusoids(length, width):
    angles = torch.arange(length)[:, None] * 10_000 ** -(torch.arange(0, width, 2) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Model(nn.Module):
    def __init__(self, vocab_size, width, is_compress):
        super().__init__()
        self.is_compress = is_compress
        self.embedding = nn.Embedding(vocab_size, width)
        self.blocks = nn.Sequential(Block(width), Block(width))
        self.head = nn.Sequential()
        for _ in range(2 if is_compress else 0):
            self.head.extend([nn.RMSNorm(width), nn.Linear(width, width), nn.GELU()])
        self.head.extend([nn.RMSNorm(width), nn.Linear(width, vocab_size)])

    def forward(self, ids):
        hidden = self.blocks(self.embedding(ids))
        if self.is_compress:  # every token is decoded from the last hidden state alone
            hidden = hidden[:, -1:] + sinusoids(*hidden.shape[1:]).to(hidden.device)
        return self.head(hidden)


def as_tensor(column):
    return torch.as_tensor(column, dtype=torch.int64, device=arguments.device)


def train(config, train_rows, rate, decay):
    rows = synthsets.view("mad", config, "train", rows=train_rows)
    torch.manual_seed(arguments.seed)
    vocab_size = Mad.recipe(config).vocab_size
    model = Model(vocab_size, arguments.width, config.startswith("compress")).to(arguments.device)
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay)
    steps = arguments.epochs * len(rows.batch(arguments.batch_size))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps, eta_min=1e-6)
    for epoch in range(arguments.epochs):
        for batch in rows.shuffle(arguments.seed, epoch).batch(arguments.batch_size):
            if schedule.last_epoch == arguments.max_steps:  # it counts the steps so far
                return model
            # `targets` is already shifted, so it lines up with the logits.
            logits = model(as_tensor(batch["input_ids"]))
            loss = functional.cross_entropy(logits.mT, as_tensor(batch["targets"]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return model


@torch.no_grad()
def test(model, config):
    rows = synthsets.view("mad", config, "test")
    outputs = [model(as_tensor(batch["input_ids"])).argmax(-1) for batch in rows.batch(128)]
    return score(rows, torch.cat(outputs))


runs = []
for config, train_rows in SWEEP if arguments.sweep else [(arguments.config, None)]:
    for rate in arguments.rates:
        for decay in arguments.decays:
            scores = test(train(config, train_rows, rate, decay), config)
            size = f" on {train_rows:,} rows" if train_rows else ""
            print(f"{config}{size}, rate {rate}, weight decay {decay}\n{scores}", flush=True)
            runs.append({"config": config, "train_rows": train_rows, **scores._asdict()})
if arguments.sweep:
    print(mad_score(runs))
