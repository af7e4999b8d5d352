"""Rank the word probes' choices with two small models in lm-eval, and report them by length."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import synthsets

MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "135M")]
PROBES = [f"synthsets_cogito_probe_{name}" for name in ("bind", "bits", "props")]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--models", nargs="+", default=MODELS)
parser.add_argument("--lengths", type=int, nargs="+", default=[512, 1024, 2048])
parser.add_argument("--rows", type=int, default=64, help="of each probe, at each length")
parser.add_argument("--replies", type=int, default=6, help="of each probe, generated in full")
parser.add_argument("--device", default="cpu")
parser.add_argument("--dtype", default="auto", help="float32 suits a CPU that lacks bfloat16")
parser.add_argument("--logs", type=Path, help="keep the harness's logs in this new folder")
arguments = parser.parse_args()
if arguments.logs:
    arguments.logs.mkdir(parents=True)


def run(model: str, tasks: list[str], output: Path, *flags: str, **metadata: object) -> None:
    command = [
        *(sys.executable, "-m", "lm_eval", "run", "--model", "hf", "--device", arguments.device),
        *("--model_args", f"pretrained={model},dtype={arguments.dtype}", "--tasks", *tasks),
        *("--include_path", synthsets.adapters.lm_eval.path(), "--metadata", json.dumps(metadata)),
        *("--log_samples", "--output_path", str(output), *flags),
    ]
    subprocess.run(command, check=True, stdout=sys.stderr)


with tempfile.TemporaryDirectory() as scratch:
    ranked, generated = (Path(arguments.logs or scratch, name) for name in ("ranked", "generated"))
    choices, rows = [f"{probe}_choice" for probe in PROBES], arguments.rows
    lengths = sorted(arguments.lengths)
    for model in arguments.models:
        run(model, choices, ranked, max_seq_lengths=lengths, rows=rows)
        # With no evidence the lengths differ only in filler, so the control runs at the cheapest.
        run(model, choices, ranked, max_seq_lengths=lengths[0], rows=rows, evidence="removed")
        few = {"max_seq_lengths": lengths[len(lengths) // 2], "rows": arguments.replies}
        run(model, PROBES, generated, "--apply_chat_template", **few)
    for folder, name in ((ranked, "lm_eval_ladder"), (generated, "lm_eval_replies")):
        report = synthsets.report(folder)
        report.save(f"{name}.csv")
        print(report, end="\n\n")

synthsets.report("lm_eval_ladder.csv").plot("lm_eval_ladder.png")
