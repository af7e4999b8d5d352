"""The TRL adapter, run through the real `GRPOTrainer`."""

import math

import pytest
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters import trl as adapter

pytestmark = [pytest.mark.slow, pytest.mark.network]


def half_right_generate(tokenizer, dataset):
    """Return a stand-in for `model.generate`, whose replies are right and garbled in turn."""
    torch = pytest.importorskip("torch")
    answers = {row["prompt"][0]["content"]: row["answer"] for row in dataset}

    def generate(input_ids, **keywords):
        replies = []
        for index, text in enumerate(tokenizer.batch_decode(input_ids)):
            answer = next(answer for prompt, answer in answers.items() if prompt in text)
            reply = "asdf" if index % 2 else answer
            replies.append(reply + tokenizer.eos_token)
        encoded = tokenizer(replies, padding=True, padding_side="right", return_tensors="pt")
        return torch.cat([input_ids, encoded["input_ids"]], dim=1)

    return generate


def test_grpo_takes_a_step_on_a_mixture(model_folder, tmp_path):
    trl = pytest.importorskip("trl")
    views = [
        synthsets.prompts("zoology_multihop", "N4-H2-V64", "train"),
        synthsets.prompts("extremal", "salem_spencer", "train", max_n=9),
    ]
    dataset = adapter.dataset(synthsets.mix(views, rows=2))
    assert set(dataset["corpus"]) == {"extremal", "zoology_multihop"}
    settings = trl.GRPOConfig(
        str(tmp_path),
        max_steps=1,
        num_generations=2,
        per_device_train_batch_size=4,
        max_completion_length=24,
        learning_rate=0.1,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
    )
    trainer = trl.GRPOTrainer(model_folder, adapter.reward, settings, dataset)
    trainer.model.generate = half_right_generate(trainer.processing_class, dataset)
    weights_before = trainer.model.lm_head.weight.clone()

    trainer.train()

    logged = trainer.state.log_history[0]
    assert logged["reward"] == 0.5
    assert 0 < logged["grad_norm"] < math.inf
    assert not trainer.model.lm_head.weight.equal(weights_before)
    assert adapter.reward([dataset[0]["answer"], None], **dataset[:2]) == [1, 0]


def test_thinking_that_the_template_opened_must_close(model_folder):
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    view = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")
    columns = adapter.dataset(view[:1])[[0, 0]]
    replies = ["Answer: 2653", "Hmm.</think>Answer: 2653"]
    columns["completion_ids"] = tokenizer(replies)["input_ids"]
    assert adapter.reward_for(tokenizer)(replies, **columns) == [1, 1]
    tokenizer.chat_template += "<think>"
    assert adapter.reward_for(tokenizer)(replies, **columns) == [0, 1]
