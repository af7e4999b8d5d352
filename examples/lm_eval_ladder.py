"""Rank the word probes' choices with two small models in lm-eval, and report them by length."""

import argparse
import hashlib
import itertools
import json
import subprocess
import sys
from pathlib import Path

import synthsets

MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "135M")]
PROBES = ["bind", "bits", "props"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--models", nargs="+", default=MODELS)
parser.add_argument("--probes", nargs="+", choices=PROBES, default=PROBES)
parser.add_argument("--lengths", type=int, nargs="+", default=[512, 768, 1024])
parser.add_argument("--rows", type=int, default=48, help="of each probe, at each length")
parser.add_argument("--replies", type=int, default=16, help="of each probe, generated in full")
parser.add_argument("--device", default="cpu")
parser.add_argument("--dtype", default="auto", help="float32 suits a CPU that lacks bfloat16")
parser.add_argument("--logs", type=Path, default="lm_eval_logs", help="a stopped run resumes here")
arguments = parser.parse_args()


def run(model: str, task: str, *flags: str, **metadata: object) -> Path:
    """Run the harness, unless this very run has finished before, and return its saved report."""
    options = [
        *("--model_args", f"pretrained={model},dtype={arguments.dtype}", "--tasks", task),
        *("--metadata", json.dumps(metadata), *flags),
    ]
    digest = hashlib.sha256(repr((synthsets.__version__, options)).encode()).hexdigest()[:12]
    logs, saved = arguments.logs / digest, arguments.logs / f"{digest}.csv"
    if not saved.exists():
        command = [
            *(sys.executable, "-m", "lm_eval", "run", "--model", "hf", *options),
            *("--device", arguments.device, "--include_path", synthsets.adapters.lm_eval.path()),
            *("--log_samples", "--output_path", str(logs)),
        ]
        subprocess.run(command, check=True, stdout=sys.stderr)
        synthsets.report(logs).save(saved)
    return saved


lengths, rows = sorted(arguments.lengths), arguments.rows
ranked, generated = [], []
for model, probe in itertools.product(arguments.models, arguments.probes):
    task = f"synthsets_cogito_probe_{probe}"
    choice = f"{task}_choice"
    ranked.append(run(model, choice, max_seq_lengths=lengths, rows=rows))
    # With no evidence the lengths differ only in filler, so the control runs at the cheapest.
    ranked.append(run(model, choice, max_seq_lengths=lengths[0], rows=rows, evidence="removed"))
    few = {"max_seq_lengths": lengths[len(lengths) // 2], "rows": arguments.replies}
    generated.append(run(model, task, "--apply_chat_template", **few))

for runs, name in ((ranked, "lm_eval_ladder"), (generated, "lm_eval_replies")):
    report = synthsets.report(runs)
    report.save(f"{name}.csv")
    print(report, end="\n\n")

synthsets.report("lm_eval_ladder.csv").plot("lm_eval_ladder.png")
