import math

import pytest
from transformers import AutoTokenizer

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.network]


def test_grpo_takes_a_step_on_a_mixture(model_folder, tmp_path):
    trl = pytest.importorskip("trl")
    adapter = synthsets.adapters.trl
    views = [
        synthsets.prompts("zoology_multihop", "N4-H2-V64", "train"),
        synthsets.prompts("extremal", "salem_spencer", "train", max_n=9),
    ]
    dataset = adapter.dataset(synthsets.mix(views, rows=2))
    assert {*dataset["corpus"]} == {"extremal", "zoology_multihop"}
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
    tokenizer, gold = (
        trainer.processing_class,
        {row["prompt"][0]["content"]: row["answer"] for row in dataset},
    )

    def scripted(input_ids, **keywords):
        """One right reply and one garbled for each prompt."""
        asked = [
            next(gold[key] for key in gold if key in text)
            for text in tokenizer.batch_decode(input_ids)
        ]
        said = [("asdf" if at % 2 else text) + tokenizer.eos_token for at, text in enumerate(asked)]
        ids = tokenizer(said, padding=True, padding_side="right", return_tensors="pt")["input_ids"]
        return pytest.importorskip("torch").cat([input_ids, ids], dim=1)

    trainer.model.generate = scripted
    before = trainer.model.lm_head.weight.clone()
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["reward"] == 0.5
    assert 0 < logged["grad_norm"] < math.inf
    assert not trainer.model.lm_head.weight.equal(before)
    assert adapter.reward([dataset[0]["answer"], None], **dataset[:2]) == [1, 0]


def test_thinking_that_the_template_opened_must_close(model_folder):
    adapter, tokenizer = synthsets.adapters.trl, AutoTokenizer.from_pretrained(model_folder)
    view = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")
    rows = adapter.dataset(view[:1])[[0, 0]]
    replies = ["Answer: 2653", "Hmm.</think>Answer: 2653"]
    rows["completion_ids"] = tokenizer(replies)["input_ids"]
    assert adapter.reward_for(tokenizer)(replies, **rows) == [1, 1]
    tokenizer.chat_template += "<think>"
    assert adapter.reward_for(tokenizer)(replies, **rows) == [0, 1]
