"""One step of TRL's trainers on the game, with a tiny random model."""

import inspect
import json
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from synthsets import extremal
from synthsets.extremal import GameEnvironment, repair_dataset, root_dataset

pytestmark = [pytest.mark.network, pytest.mark.slow]
MEAN_REWARD = "rewards/GameEnvironment/mean"


@pytest.fixture
def trl(monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    return pytest.importorskip("trl")


@pytest.fixture
def tokenizer(trl):
    """Return a tokenizer whose chat template takes tools."""
    template = (Path(trl.__file__).parent / "chat_templates/qwen3.jinja").read_text()
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    # Logits over the whole vocabulary would be nearly all of the work, so train a small one.
    texts = [template, inspect.getsource(extremal.environment)]
    tokenizer = tokenizer.train_new_from_iterator(texts, vocab_size=900)
    tokenizer.chat_template = template
    return tokenizer


@pytest.fixture
def model(tokenizer):
    from transformers import Qwen3Config, Qwen3ForCausalLM, set_seed

    set_seed(0)
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        head_dim=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_key_value_heads=1,
    )
    return Qwen3ForCausalLM(config)


@pytest.fixture
def one_step(tmp_path):
    """Return a trainer's arguments for one step on a CPU."""
    return {
        "output_dir": tmp_path,
        "max_steps": 1,
        "logging_steps": 1,
        "learning_rate": 0.01,
        "per_device_train_batch_size": 3,
        "use_cpu": True,
        "bf16": False,
        "report_to": "none",
        "save_strategy": "no",
    }


def train_and_get_log(trainer):
    """Train, check that the weights changed, and return the first step's log."""
    weights_before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()
    assert not weights_before.equal(trainer.model.lm_head.weight)
    return trainer.state.log_history[0]


def tool_calls(*actions):
    calls = [{"name": kind.lower(), "arguments": {"value": value}} for kind, value in actions]
    return "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls)


def test_grpo_pays_a_repair_and_neither_garbage_nor_a_failed_try(
    trl, model, tokenizer, one_step, monkeypatch
):
    import torch

    dataset = root_dataset(1, split=None, max_n=11, exclusions=[])
    root = dataset[0]
    target = extremal.optimal_sets(root["n"])[0].tolist()
    repair = [("REMOVE", value) for value in root["state"] if value not in target]
    repair += [("ADD", value) for value in target if value not in root["state"]]
    first_replies = [tool_calls(*repair), "asdf", tool_calls(("ADD", 99))]
    second_replies = ["Solved.", "I give up."]  # only after a tool call
    turns = iter([first_replies, second_replies])
    prompts = []

    def generate_fixed_replies(input_ids, **ignored):
        prompts.append(tokenizer.batch_decode(input_ids))
        replies = [reply + tokenizer.eos_token for reply in next(turns)]
        ids = tokenizer(replies, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, ids], dim=1)

    monkeypatch.setattr(model, "generate", generate_fixed_replies)
    trainer = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(num_generations=3, max_completion_length=1024, **one_step),
        train_dataset=dataset,
        processing_class=tokenizer,
        environment_factory=GameEnvironment,
    )
    assert train_and_get_log(trainer)[MEAN_REWARD] == pytest.approx(1 / 3)
    assert [environment.get_reward() for environment in trainer.environments] == [1, 0, 0]
    assert sorted(tool.__name__ for tool in trainer.tools) == ["add", "done", "remove"]
    assert f"user\nn = {root['n']}\nSet: {root['state']}\n" in prompts[0][0]
    assert "Your last move failed: 99 is outside" in prompts[1][1]


def test_sft_learns_from_the_replies_alone(trl, model, tokenizer, one_step):
    dataset = repair_dataset(max_n=30).select(range(3))
    trainer = trl.SFTTrainer(
        model,
        args=trl.SFTConfig(assistant_only_loss=True, **one_step),
        train_dataset=dataset,
        processing_class=tokenizer,
    )
    labels = trainer.data_collator([trainer.train_dataset[0]])["labels"][0]
    labelled_text = tokenizer.decode(labels[labels >= 0])
    assert dataset[0]["messages"][2]["content"] in labelled_text
    assert "Set:" not in labelled_text
    assert train_and_get_log(trainer)["loss"] > 0


def test_what_sft_teaches_with_tools_earns_1_in_grpo(trl, model, tokenizer, one_step, monkeypatch):
    import torch

    repairs = repair_dataset(split="train", tools=True, max_n=30).select([0])
    sft_config = trl.SFTConfig(assistant_only_loss=True, max_length=None, **one_step)
    sft = trl.SFTTrainer(model, sft_config, train_dataset=repairs, processing_class=tokenizer)
    batch = sft.data_collator([sft.train_dataset[0]])
    labels = batch["labels"][0]
    replies = tokenizer.decode(labels[labels >= 0]).split(tokenizer.eos_token)[:-1]
    assert len(replies) == repairs[0]["turns"]
    assert "Set:" not in "".join(replies)

    turns = iter(replies)
    prompts = []

    def generate_the_sft_replies(input_ids, **ignored):
        prompts.append(tokenizer.decode(input_ids[0]))
        reply = tokenizer(next(turns).strip() + tokenizer.eos_token, return_tensors="pt").input_ids
        return torch.cat([input_ids, reply.expand(len(input_ids), -1)], dim=1)

    monkeypatch.setattr(model, "generate", generate_the_sft_replies)
    root = {name: repairs[0][name] for name in ("n", "state", "optimal_size", "turns")}
    grpo = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(num_generations=3, max_completion_length=2048, **one_step),
        train_dataset=root_dataset(1, split="train", max_n=30).map(lambda _: root),
        processing_class=tokenizer,
        environment_factory=GameEnvironment,
    )
    grpo.train()
    assert grpo.state.log_history[0][MEAN_REWARD] == 1
    assert tokenizer.decode(batch["input_ids"][0]).startswith(prompts[0])
