"""The TRL adapter, run through the real `GRPOTrainer`."""

import copy
import math

import datasets
import pytest
from tiny_models import TOKENIZER
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters import trl as adapter

pytestmark = [pytest.mark.slow, pytest.mark.network]
DEEPSEEK_END = "<\uff5cend\u2581of\u2581sentence\uff5c>"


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


@pytest.fixture(scope="module")
def columns():
    """Return the columns of one row, whose right answer is 2653."""
    return adapter.dataset(synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[:1])[:1]


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    marks = ["[THINK]", "[/THINK]", DEEPSEEK_END, "{{A}}", "{{B}}", "{{C}}"]
    tokenizer.add_tokens(marks, special_tokens=True)
    return tokenizer


def test_unfinished_thinking_earns_0_without_a_tokenizer(columns):
    assert adapter.reward(["Maybe the answer is 2653. Wait, let me check the"], **columns) == [0]


@pytest.mark.parametrize(
    ("template_suffix", "completion", "expected"),
    [
        ("", "Answer: 2653<|im_end|>", 1),
        ("", "Answer: 2653", 1),
        ("", "<answer>2653</answer>\nHope that helps<|im_end|>", 1),
        ("", "Answer: 2653. That seems right.", 0),
        ("<think>", "Answer: 2653<|im_end|>", 0),
        ("<think>", f"</think>2653{DEEPSEEK_END}", 1),
        ("", "[THINK]Maybe the answer is 2653. No.[/THINK]900<|im_end|>", 0),
        ("", "[THINK]<answer>900</answer>[/THINK]2653<|im_end|>", 1),
        ("", "[THINK]<answer>2653</answer>[/THINK]", 0),
        ("", "[THINK]<answer>2653</answer>", 0),
        ("[THINK]", "<answer>900</answer>[/THINK]2653<|im_end|>", 1),
        # No list of marks holds these special tokens.
        ("", "{{A}}<answer>2653</answer>{{B}}I give up.{{C}}", 0),
        ("", "{{A}}<answer>900</answer>{{B}}2653{{C}}", 1),
        ("", "{{A}}<answer>2653</answer>", 0),
    ],
)
def test_the_token_ids_show_the_marks_and_the_end(
    template_suffix, completion, expected, columns, tokenizer
):
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template += template_suffix
    ids = tokenizer([completion])["input_ids"]
    as_the_trainer_decodes = tokenizer.batch_decode(ids, skip_special_tokens=True)
    reward = adapter.reward_for(tokenizer)
    assert reward(as_the_trainer_decodes, completion_ids=ids, **columns) == [expected]


def test_another_datasets_rows_earn_none(columns, tokenizer):
    ours = datasets.Dataset.from_dict(columns)
    theirs = datasets.Dataset.from_dict(
        {"prompt": columns["prompt"] * 3, "answer": ["2653"] * 3, "meta": [None, "web", "{}"]}
    )
    both = datasets.concatenate_datasets([ours, theirs])[:]
    for reward in (adapter.reward, adapter.reward_for(tokenizer)):
        assert reward(["2653"] * 4, **both) == [1, None, None, None]
