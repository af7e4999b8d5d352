"""Train a small model from scratch on short `lookup` worlds, and examine it on reserved names."""

import argparse

import torch
from torch import nn
from torch.nn import functional

import synthsets
from synthsets import cogito_text_world as world
from synthsets.kit import Collator

CORPUS, WIDTH, TAPS, BATCH = "cogito_text_world", 64, 12, 32

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--test-rows", type=int, default=200, help="of each task and length")
arguments = parser.parse_args()


class Block(nn.Module):
    """Attention after a causal convolution that spans a fact, and no sense of position."""

    def __init__(self):
        super().__init__()
        self.norm, self.taps = nn.LayerNorm(WIDTH), nn.Conv1d(WIDTH, 2 * WIDTH, TAPS, groups=WIDTH)
        self.inward, self.outward = nn.Linear(3 * WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, stream):
        own = self.norm(stream)
        past = self.taps(functional.pad(own.mT, (TAPS - 1, 0))).mT
        parts = self.inward(torch.cat([own, past], dim=-1)).unsqueeze(1).chunk(3, dim=-1)
        read = functional.scaled_dot_product_attention(*parts, is_causal=True)
        return stream + self.outward(read.squeeze(1))


def lookup(name, split, length, cast, route=synthsets.sequences, **options):
    return route(CORPUS, f"{name}-seq{length}-lookup", split, cast=cast, **options)


# Few people and little filler first, where the lookup is easiest to find.
views = [lookup("train", "train", *size, rows=10**7) for size in ((64, 2), (96, 4), (160, 8))]
rows = BATCH * -(-arguments.steps // 2)
train = synthsets.curriculum(views, [(rows, [3, 1, 0]), (rows, [0, 2, 1])], block=BATCH)

torch.manual_seed(arguments.seed)
embedding = nn.Embedding(train.vocab_size, WIDTH)
nn.init.normal_(embedding.weight, std=WIDTH**-0.5)
model = nn.Sequential(embedding, Block(), Block(), nn.LayerNorm(WIDTH))
optimizer = torch.optim.AdamW(model.parameters(), 5e-3, (0.9, 0.98), weight_decay=0.1, fused=True)
schedule = torch.optim.lr_scheduler.LambdaLR(
    optimizer, lambda step: min((step + 1) / 50, 1, 4 * (1 - step / len(train) * BATCH))
)
for step, batch in enumerate(train.batch(BATCH, Collator("pt")), start=1):
    stream, labels = model(batch["input_ids"])[:, :-1], batch["labels"][:, 1:]
    loss = functional.cross_entropy(stream[labels >= 0] @ embedding.weight.T, labels[labels >= 0])
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    schedule.step()
    if step % 250 == 0:
        print(f"step {step}: loss {loss.item():.3f}", flush=True)

configs = ["id-seq256-lookup", "id-seq1024", "paraphrase-seq256-lookup"]
twins = [{}, {"ask": "other"}, {"evidence": "removed"}]
exams = [
    synthsets.view(CORPUS, config, "test", rows=arguments.test_rows, **twin)
    for config in configs
    for twin in twins
]
scores = world.score(
    synthsets.concatenate(exams),
    lambda ids: model(ids) @ embedding.weight.T,
    batch_size=16,
    return_tensors="pt",
)
print(scores)
synthsets.report(scores.rows).plot("text_world_train.png")
