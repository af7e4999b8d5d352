"""Score an instruct model on every corpus in lm-evaluation-harness, with floors and a control."""

import argparse
import json
from pathlib import Path

import lm_eval
import pandas as pd
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from matplotlib import pyplot

import synthsets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--lengths", type=int, nargs="+", default=[640, 1024, 2048])
parser.add_argument("--rows", type=int, default=8, help="at each length, or of each config")
parser.add_argument("--control-rows", type=int, default=4, help="of each probe, with no evidence")
parser.add_argument("--picture", default="lm_eval_ladder.png")
parser.add_argument("--replies", type=Path, help="keep the raw replies here, as JSON Lines")
arguments = parser.parse_args()
model = HFLM(arguments.model, dtype="float32", device="cpu", batch_size=4)
probes = [f"synthsets_{name}" for name in synthsets.corpora() if name.startswith("cogito_probe")]


def evaluate(
    tasks: list[str], lengths: list[int], rows: int, evidence: str
) -> list[dict[str, object]]:
    metadata = {"pretrained": arguments.model, "rows": rows, "evidence": evidence}
    manager = TaskManager(
        include_path=synthsets.adapters.lm_eval.path(),
        include_defaults=False,
        metadata=metadata | {"max_seq_lengths": lengths},
    )
    run = lm_eval.simple_evaluate(
        model, tasks=tasks, task_manager=manager, apply_chat_template=True
    )
    return [
        {key: sample["doc"][key] for key in ("corpus", "group", "id", "answer", "floor")}
        | {"evidence": evidence, "reply": sample["resps"][0][0]}
        | {"reward": sample[sample["doc"]["group"]]}
        for samples in run["samples"].values()
        for sample in samples
    ]


# With no evidence, only filler differs between the lengths, so the control runs at one.
replies = evaluate(["synthsets"], arguments.lengths, arguments.rows, "present")
replies += evaluate(probes, arguments.lengths[:1], arguments.control_rows, "removed")
if arguments.replies:
    arguments.replies.write_text("".join(json.dumps(reply) + "\n" for reply in replies))
means = {"reward": ("reward", "mean"), "error": ("reward", "sem"), "floor": ("floor", "mean")}
groups = pd.DataFrame(replies).groupby(["corpus", "evidence", "group"], sort=False)
table = groups.agg(rows=("id", "size"), **means).reset_index()
print(table.round(3).to_string(index=False))

ladders = table[table["corpus"].str.startswith("cogito_probe")].astype({"group": int})
figure, panels = pyplot.subplots(
    ncols=len(probes), figsize=(11, 3), sharey=True, layout="constrained"
)
for panel, (corpus, rows) in zip(panels, ladders.groupby("corpus"), strict=True):
    for (evidence, line), marker in zip(rows.groupby("evidence"), "ox", strict=True):
        style = {"marker": marker, "capsize": 3, "label": f"evidence {evidence}", "clip_on": False}
        panel.errorbar(line["group"], line["reward"], line["error"], **style)
    floors = rows[rows["evidence"] == "present"].set_index("group")["floor"]
    panel.plot(floors.index, floors, "--", color="grey", label="guessing floor")
    panel.set(title=corpus.removeprefix("cogito_probe_"), xscale="log", xlabel="window, in tokens")
    panel.set_xticks(arguments.lengths, arguments.lengths)
    panel.minorticks_off()
panels[0].set(ylabel="reward", ylim=(0, None))
panels[0].legend()
figure.savefig(arguments.picture, dpi=80)
