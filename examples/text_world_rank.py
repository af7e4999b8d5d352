"""Have a pretrained model rank the candidates of the text world's seven tasks, with a control."""

import argparse
from itertools import permutations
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
def likeliest_choice(row):
    """Rank the choices by log-probability, as lm-eval does, but read the prompt only once."""
    prompt_ids = tokenizer(f"{row['prompt']} {row['prefix']}", return_tensors="pt")["input_ids"]
    prompt_length = prompt_ids.shape[1]
    prompt_output = model(prompt_ids, logits_to_keep=1)

    texts = [f" {choice}" for choice in row["choices"]]
    # Where one choice begins another, as 1 does 10, the shorter would always win without an ending.
    if any(longer.startswith(shorter) for shorter, longer in permutations(texts, 2)):
        texts = [f"{text}." for text in texts]

    # Pack the tokens of all the choices into one sequence.
    packed = []
    for choice_number, ids in enumerate(tokenizer(texts, add_special_tokens=False)["input_ids"]):
        packed += [(token, choice_number, offset) for offset, token in enumerate(ids)]
    tokens, choice_numbers, offsets = torch.tensor(packed).T

    # Each token attends to the prompt, and to its own choice up to itself.
    within_choice = (choice_numbers[:, None] == choice_numbers) & (offsets[:, None] >= offsets)
    mask = torch.cat([within_choice.new_ones(len(tokens), prompt_length), within_choice], dim=1)
    logits = model(
        input_ids=tokens[None],
        attention_mask=mask[None, None],
        position_ids=prompt_length + offsets[None],
        past_key_values=prompt_output.past_key_values,
    ).logits[0]

    # The prompt's last position predicts a choice's first token. Its other tokens are each
    # predicted by the one before.
    logits = torch.where(offsets[:, None] == 0, prompt_output.logits[0], logits.roll(1, dims=0))
    log_probabilities = logits.log_softmax(dim=-1)[torch.arange(len(tokens)), tokens]
    totals = torch.bincount(choice_numbers, weights=log_probabilities)
    return row["choices"][totals.argmax()]


def evaluate(length, evidence):
    """Grade the prompts of one length, unless an earlier run did. Return the results' path."""
    rows = synthsets.prompts(
        "cogito_text_world",
        f"id-seq{length}",
        "test",
        tokenizer=tokenizer,
        style="completion",
        rows=arguments.rows,
        evidence=evidence,
    )
    path = arguments.out / f"{Path(arguments.model).name}-{rows.fingerprint[:12]}.csv"
    if not path.exists():
        results = []
        for row in tqdm(rows, f"{length} tokens, evidence {evidence}"):
            reward = synthsets.reward(likeliest_choice(row), row)
            results.append(row | {"model": arguments.model, "method": "ranked", "reward": reward})
        synthsets.report(results).save(path)
    return path


arguments.out.mkdir(exist_ok=True)
paths = [evaluate(length, "present") for length in sorted(arguments.lengths)]
# With no evidence the lengths differ only in filler, so the control runs at the cheapest one.
paths.append(evaluate(min(arguments.lengths), "removed"))
report = synthsets.report(paths)
print(report)
report.save("text_world_rank.csv")
report.plot("text_world_rank.png")
