"""Train a tiny model on a mixture of multi-hop recall, and score it on rows that it never saw."""

import argparse

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

import synthsets
from synthsets.zoology_multihop import DecoderCollator, parse_records, plot_grid, score

VOCABULARY, WIDTH, BATCH = 4096, 32, 32

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1500)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--train", nargs="+", default=["N4-H2", "N8-H2"], metavar="Nn-Hh")
parser.add_argument("--also-test", nargs="*", default=["N16-H2", "N16-H4"], metavar="Nn-Hh")
parser.add_argument("--test-rows", type=int, default=1000, help="of each config")
parser.add_argument("--no-convolution", action="store_true")
arguments = parser.parse_args()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.inward, self.outward = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        # A causal depthwise convolution. It shifts a record's key to its value, two tokens on.
        self.taps = nn.Parameter(torch.empty(3, 3 * WIDTH).uniform_(-0.5, 0.5))

    def forward(self, stream):
        mixed = self.inward(self.norm(stream))
        if not arguments.no_convolution:
            past = functional.pad(mixed, (0, 0, 2, 0))
            oldest, older, own = self.taps
            mixed = oldest * past[:, :-2] + older * past[:, 1:-1] + own * mixed
        query, key, value = mixed.unsqueeze(1).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return stream + self.outward(attended.squeeze(1))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        nn.init.normal_(self.embedding.weight, std=WIDTH**-0.5)
        self.body = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH))

    def forward(self, batch):
        """Logits and targets at the answers alone, since 4,096 logits a token would cost most."""
        labels = batch["labels"][:, 1:]
        stream = self.body(self.embedding(batch["input_ids"]))[:, :-1]
        return stream[labels != -100] @ self.embedding.weight.T, labels[labels != -100]


def views(shapes, split, **options):
    configs = [f"{shape}-V{VOCABULARY}" for shape in shapes]
    return [synthsets.view("zoology_multihop", config, split, **options) for config in configs]


def record_sets(view):
    """What each row teaches, whatever the order of its records."""
    contexts = view["context_input_ids"]
    return {frozenset(map(tuple, parse_records(context).tolist())) for context in contexts}


def rate(step):
    return min((step + 1) / 50, 1, 4 * (1 - step / arguments.steps))


# With `block`, each batch comes from one config, so none is padded.
shuffled = [view.shuffle(arguments.seed) for view in views(arguments.train, "train")]
train = synthsets.mix(shuffled, rows=arguments.steps * BATCH, seed=arguments.seed, block=BATCH)
tested = dict.fromkeys(arguments.train + arguments.also_test)
test = synthsets.concatenate(views(tested, "test", rows=arguments.test_rows))
if seen := record_sets(test) & record_sets(train):
    raise SystemExit(f"{len(seen):,} test rows have the records of a training row")
print(f"none of the {len(test):,} test rows has the records of one of {len(train):,} trained on")

torch.manual_seed(arguments.seed)
model, collate = Model(), DecoderCollator("pt")
optimizer = torch.optim.AdamW(
    model.parameters(), 1e-2, betas=(0.9, 0.98), weight_decay=0.1, fused=True
)
schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
for step, batch in enumerate(DataLoader(train.batch(BATCH, collate), batch_size=None), start=1):
    loss = functional.cross_entropy(*model(batch))
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    schedule.step()
    if step % 500 == 0:
        print(f"step {step}: loss {loss.item():.3f}", flush=True)

predictions = []
with torch.no_grad():
    for batch in test.batch(250, collate):
        counts = (batch["labels"] != -100).sum(dim=1).tolist()
        predictions += model(batch)[0].argmax(-1).split(counts)
scores = score(test, predictions)
print(scores)
plot_grid(scores).savefig("zoology_grid.png", dpi=130)
