"""Have a pretrained model rank the candidates of the text world's seven tasks, with a control."""

import argparse
from pathlib import Path

import torch
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer

import synthsets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--lengths", type=int, nargs="+", default=[1024, 1536])
parser.add_argument("--rows", type=int, default=20, help="of each task, at each length")
parser.add_argument(
    "--out", type=Path, default="text_world_runs", help="a stopped run resumes here"
)
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)


@torch.no_grad()
def likeliest(row):
    """As lm-eval ranks, but that reads the prompt again for each choice of several tokens."""
    context = tokenizer(f"{row['prompt']} {row['prefix']}", return_tensors="pt")["input_ids"]
    (last, cache), known = model(context, logits_to_keep=1).to_tuple(), context.shape[1]
    choices = tokenizer([f" {each}" for each in row["choices"]], add_special_tokens=False)[
        "input_ids"
    ]
    ids, owners, places = torch.tensor(
        [(token, owner, at) for owner, each in enumerate(choices) for at, token in enumerate(each)]
    ).T
    # All the choices go in one pass, where each sees the prompt and its own start.
    own = (owners[:, None] == owners) & (places[:, None] >= places)
    seen = torch.cat([own.new_ones(len(ids), known), own], dim=1)
    logits = model(ids[None], seen[None, None], known + places[None], cache).logits[0]
    before = torch.where(places[:, None] == 0, last[0], logits.roll(1, dims=0))
    logs = before.log_softmax(dim=-1)[torch.arange(len(ids)), ids]
    return row["choices"][torch.bincount(owners, logs).argmax()]


def run(length, evidence):
    rows = synthsets.prompts(
        "cogito_text_world",
        f"id-seq{length}",
        "test",
        tokenizer=tokenizer,
        style="completion",
        rows=arguments.rows,
        evidence=evidence,
    )
    saved = arguments.out / f"{Path(arguments.model).name}-{rows.fingerprint[:12]}.csv"
    if not saved.exists():
        named = {"model": arguments.model, "method": "ranked"}
        graded = [
            row | named | {"reward": synthsets.reward(likeliest(row), row)}
            for row in tqdm(rows, f"{length} tokens, evidence {evidence}")
        ]
        synthsets.report(graded).save(saved)
    return saved


arguments.out.mkdir(exist_ok=True)
lengths = sorted(arguments.lengths)
# With no evidence the lengths differ only in filler, so the control runs at the cheapest.
report = synthsets.report([*(run(at, "present") for at in lengths), run(lengths[0], "removed")])
print(report)
report.save("text_world_rank.csv")
report.plot("text_world_rank.png")
