"""Score a pretrained language model on long-context arithmetic, in its own tokens."""

import argparse

import torch
from transformers import AutoModelForCausalLM

import synthsets
from synthsets.cogito_probe_arith import answer_positions, plot_lengths, score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
parser.add_argument("--lengths", type=int, nargs="+", default=[256, 512, 1024, 2048])
parser.add_argument("--rows", type=int, default=30, help="at each length")
parser.add_argument("--picture", default="cogito_lengths.png")
arguments = parser.parse_args()

model = AutoModelForCausalLM.from_pretrained(arguments.model).float().eval()
rows, log_probs = [], []
for length in arguments.lengths:
    # Strict fixed rows pose the same problems at every length.
    config, options = (
        f"strict-seq{length}-fixed",
        {"rows": arguments.rows, "tokenizer": arguments.model},
    )
    for row in synthsets.view("cogito_probe_arith", config, "test", **options):
        kept = torch.arange(length)[answer_positions(row)]
        with torch.no_grad():
            logits = model(torch.from_numpy(row["input_ids"])[None], logits_to_keep=kept).logits
        rows.append(row)
        log_probs.append(logits[0].log_softmax(-1).numpy())

scores = score(rows, log_probs=log_probs)
print(scores.round(3).to_string(index=False))
plot_lengths(scores, "token_accuracy").savefig(arguments.picture, dpi=80)
