"""Train a small model from scratch on short `lookup` worlds, and test it on unseen names."""

import argparse
import math

import torch
from torch import nn
from torch.nn import functional

import synthsets
from synthsets import cogito_text_world as world
from synthsets.kit import Collator

CORPUS = "cogito_text_world"
WIDTH = 64
KERNEL_SIZE = 12  # The convolution spans about one fact.
BATCH_SIZE = 32
WARMUP_STEPS = 50

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--test-rows", type=int, default=200, help="of each task and length")
arguments = parser.parse_args()


class Block(nn.Module):
    """A causal convolution and then one attention head, with no position embedding."""

    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.convolution = nn.Conv1d(WIDTH, 2 * WIDTH, KERNEL_SIZE, groups=WIDTH)
        self.to_qkv = nn.Linear(3 * WIDTH, 3 * WIDTH)
        self.to_output = nn.Linear(WIDTH, WIDTH)

    def forward(self, hidden):
        normed = self.norm(hidden)
        recent = self.convolution(functional.pad(normed.mT, (KERNEL_SIZE - 1, 0))).mT
        qkv = self.to_qkv(torch.cat([normed, recent], dim=-1))
        query, key, value = qkv.unsqueeze(1).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return hidden + self.to_output(attended.squeeze(1))


# Start with few people and little filler, where the lookup is easiest to discover.
train_views = [
    synthsets.sequences(CORPUS, f"train-seq{length}-lookup", "train", cast=cast, rows=10**7)
    for length, cast in [(64, 2), (96, 4), (160, 8)]
]
rows_per_stage = BATCH_SIZE * math.ceil(arguments.steps / 2)
stages = [(rows_per_stage, [3, 1, 0]), (rows_per_stage, [0, 2, 1])]
train = synthsets.curriculum(train_views, stages, block=BATCH_SIZE)


def learning_rate_factor(step):
    """Warm up, hold, and then fall to zero over the last quarter of the run."""
    progress = step / len(train) * BATCH_SIZE
    return min((step + 1) / WARMUP_STEPS, 1, 4 * (1 - progress))


torch.manual_seed(arguments.seed)
embedding = nn.Embedding(train.vocab_size, WIDTH)
nn.init.normal_(embedding.weight, std=WIDTH**-0.5)
model = nn.Sequential(embedding, Block(), Block(), nn.LayerNorm(WIDTH))
optimizer = torch.optim.AdamW(
    model.parameters(), lr=5e-3, betas=(0.9, 0.98), weight_decay=0.1, fused=True
)
schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, learning_rate_factor)
for step, batch in enumerate(train.batch(BATCH_SIZE, Collator("pt")), start=1):
    hidden = model(batch["input_ids"])[:, :-1]
    labels = batch["labels"][:, 1:]
    is_answer = labels >= 0
    loss = functional.cross_entropy(hidden[is_answer] @ embedding.weight.T, labels[is_answer])
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    schedule.step()
    if step % 250 == 0:
        print(f"step {step}: loss {loss.item():.3f}", flush=True)

configs = ["id-seq256-lookup", "id-seq1024", "paraphrase-seq256-lookup"]
# Each row is also asked about another person, and without its facts as a control.
conditions = [{}, {"ask": "other"}, {"evidence": "removed"}]
test_views = [
    synthsets.view(CORPUS, config, "test", rows=arguments.test_rows, **options)
    for config in configs
    for options in conditions
]
scores = world.score(
    synthsets.concatenate(test_views),
    lambda ids: model(ids) @ embedding.weight.T,
    batch_size=16,
    return_tensors="pt",
)
print(scores)
synthsets.report(scores.rows).plot("text_world_train.png")
