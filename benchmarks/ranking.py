"""`evaluate` beside lm-eval's `hf` back end, on the same questions, and its peak memory.

This takes about 45 minutes. Times are CPU times on one thread.
"""

import time
from collections.abc import Iterator
from typing import Any

import lm_eval
import numpy as np
import torch
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from transformers import AutoModelForCausalLM

import synthsets
from benchmarks.measure import Line, peak_megabytes, speedup

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY_MODEL_RUN = f"""
from transformers import AutoModelForCausalLM, LlamaConfig
config = LlamaConfig(
    vocab_size=49152, hidden_size=64, intermediate_size=128, num_hidden_layers=2,
    num_attention_heads=2, max_position_embeddings=LENGTH,
)
prompts = synthsets.prompts(
    "cogito_probe_bits", f"strict-seq{{LENGTH}}-fixed", "test", tokenizer={MODEL!r},
    style="completion", rows=2, questions=32,
)
synthsets.evaluate(AutoModelForCausalLM.from_config(config), prompts, tokenizer={MODEL!r})
"""


def compare(model: Any, corpus: str, config: str, contexts: int, questions: int) -> Iterator[Line]:
    """Time both tools from a loaded model to their results. Each makes its own prompts."""
    settings = {"tokenizer": MODEL, "rows": contexts, "questions": questions}
    start = time.process_time()
    prompts = synthsets.prompts(corpus, config, "test", style="completion", **settings)
    ours = synthsets.evaluate(model, prompts).rows
    our_time = time.process_time() - start

    task = f"synthsets_{corpus}_choice"
    metadata = settings | {"configs": {corpus: [config]}}
    path = synthsets.adapters.lm_eval.path()
    start = time.process_time()
    manager = TaskManager(include_path=path, include_defaults=False, metadata=metadata)
    results = lm_eval.simple_evaluate(HFLM(model), tasks=[task], task_manager=manager)
    their_time = time.process_time() - start

    their_picks = {}
    for sample in results["samples"][task]:
        best = np.argmax([log_likelihood for log_likelihood, _ in sample["filtered_resps"]])
        their_picks[sample["doc"]["prompt"]] = sample["doc"]["choices"][best]
    picks = zip(prompts["prompt"], ours["read"], strict=True)
    equal = sum(their_picks[prompt] == pick for prompt, pick in picks)
    measure = f"{corpus} `{config}`, {contexts} x {questions} questions"
    yield speedup(measure, our_time, "lm-eval", their_time)
    yield Line("picks that equal lm-eval's", f"{equal} of {len(prompts)}")


def memory(length: int) -> Line:
    peak = peak_megabytes(f"LENGTH = {length}\n{TINY_MODEL_RUN}")
    all_logits = f"its logits at every position would add {length * 49152 * 4 / 1e6:.0f} MB"
    return Line(f"peak memory of a tiny model at {length:,} tokens", f"{peak:.0f} MB", all_logits)


def run() -> Iterator[Line]:
    synthsets.prompts("cogito_text_world", None, "test", tokenizer=MODEL)[0]  # loads the kernels
    yield memory(2048)
    yield memory(20_480)
    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    yield from compare(model, "cogito_probe_bits", "strict-seq2048-fixed", 4, 32)
    yield from compare(model, "cogito_text_world", "id-seq2048-lookup", 1, 8)
