import inspect
import json
from collections import Counter
from pathlib import Path

import pytest
from support import rows_of
from test_extremal import EXCLUSIONS, REPAIRS, load
from transformers import AutoTokenizer

from synthsets import extremal
from synthsets.extremal import Action, Game, GameEnvironment, repair_dataset, root_dataset


def excluded_orbits(**options):
    return {extremal.canonical(row["state"]) for row in load(EXCLUSIONS, **options)}


def test_flat_repairs_are_the_moves_less_the_excluded_states():
    excluded = excluded_orbits(max_n=40, seed=3)
    moves = [move for row in rows_of(load(REPAIRS, max_n=40, seed=3)) for move in row["moves"]]
    kept = [move for move in moves if extremal.canonical(move["state"]) not in excluded]
    assert 0 < len(kept) < len(moves)
    flat = rows_of(repair_dataset(done=False, max_n=40, seed=3))
    assert [row["messages"] for row in flat] == [move["messages"] for move in kept]


def test_done_is_what_the_game_would_ask_for_at_the_target():
    repairs, flat = rows_of(load(REPAIRS, max_n=40)), rows_of(repair_dataset(max_n=40))
    excluded = excluded_orbits(max_n=40)
    assert not excluded & {extremal.canonical(row["state"]) for row in flat}
    done = Action("DONE").to_json()
    ends = {row["trajectory"]: row for row in flat if row["messages"][2]["content"] == done}
    for number, repair in enumerate(repairs):
        assert (number in ends) == (extremal.canonical(repair["target"]) not in excluded)
        if number in ends:
            game = Game({"n": repair["n"], "state": repair["initial"]})
            for move in repair["moves"]:
                game.step(move["messages"])
            assert game.solved and ends[number]["messages"][:2] == game.messages()


def test_roots_for_training_are_balanced_and_none_is_excluded():
    rows = rows_of(root_dataset(3000, max_n=40))
    assert not excluded_orbits(max_n=40) & {extremal.canonical(row["state"]) for row in rows}
    counts = Counter(row["n"] for row in rows)
    assert list(counts.values()) == pytest.approx([3000 / len(counts)] * len(counts), rel=0.35)
    assert (
        rows[:9] == rows_of(root_dataset(9, max_n=40)) != rows_of(root_dataset(9, max_n=40, seed=1))
    )


@pytest.mark.parametrize("make", [root_dataset, repair_dataset])
def test_a_dataset_that_would_be_empty_is_refused(make):
    with pytest.raises(ValueError, match="no rows are left"):
        make(max_n=5)


def test_the_tools_play_the_game():
    environment = GameEnvironment(turns=4)
    assert environment.reset(n=5, state=[1, 2, 4]).startswith("You edit a set")
    assert environment.reset(prompt=[], n=5, state=[1, 2, 4]).startswith("n = 5\nSet: [1, 2, 4]")
    assert environment.add(9).endswith("3\nYour last move failed: 9 is outside 1 to 5.")
    assert "needs a whole number" in environment.remove([1])
    assert environment.get_reward() == 0
    assert environment.add("5") == "n = 5\nSet: [1, 2, 4, 5]\nTurns remaining: 1"
    assert environment.done() == environment.remove(5) and "game is over" in environment.done()
    assert environment.get_reward() == 1


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """TRL, a random model, a tokenizer whose template takes tools, and arguments for one step."""
    trl = pytest.importorskip("trl")
    from transformers import Qwen3Config, Qwen3ForCausalLM, set_seed

    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    template = (Path(trl.__file__).parent / "chat_templates/qwen3.jinja").read_text()
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    # Logits over a whole vocabulary would be nearly all of the work.
    tokenizer = tokenizer.train_new_from_iterator(
        [template, inspect.getsource(extremal.environment)], 900
    )
    tokenizer.chat_template = template
    set_seed(0)
    widths = {"hidden_size": 8, "intermediate_size": 8, "head_dim": 8}
    counts = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1}
    model = Qwen3ForCausalLM(Qwen3Config(vocab_size=len(tokenizer), **widths, **counts))
    arguments = {"output_dir": tmp_path, "max_steps": 1, "logging_steps": 1, "learning_rate": 0.01}
    arguments |= {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    return trl, model, tokenizer, arguments | {"per_device_train_batch_size": 3}


def trained(trainer):
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()
    assert not before.equal(trainer.model.lm_head.weight)
    return trainer.state.log_history[0]


def calls(*actions):
    named = ({"name": kind.lower(), "arguments": {"value": value}} for kind, value in actions)
    return "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in named)


@pytest.mark.network
@pytest.mark.slow
def test_grpo_pays_the_repair_and_neither_garbage_nor_a_failed_try(tiny, monkeypatch):
    import torch

    trl, model, tokenizer, arguments = tiny
    dataset = root_dataset(1, max_n=11, exclusions=[])
    root = dataset[0]
    best = extremal.optimal_sets(root["n"])[0].tolist()
    repair = [("REMOVE", value) for value in root["state"] if value not in best]
    repair += [("ADD", value) for value in best if value not in root["state"]]
    turns = iter([[calls(*repair), "asdf", calls(("ADD", 99))], ["Solved.", "I give up."]])
    seen = []

    def scripted(input_ids, **ignored):
        seen.append(tokenizer.batch_decode(input_ids))
        replies = [reply + tokenizer.eos_token for reply in next(turns)]
        ids = tokenizer(replies, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, ids], dim=1)

    monkeypatch.setattr(model, "generate", scripted)
    trainer = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(num_generations=3, max_completion_length=1024, **arguments),
        train_dataset=dataset,
        processing_class=tokenizer,
        environment_factory=GameEnvironment,
    )
    assert trained(trainer)["rewards/GameEnvironment/mean"] == pytest.approx(1 / 3)
    assert [each.get_reward() for each in trainer.environments] == [1, 0, 0]
    assert sorted(tool.__name__ for tool in trainer.tools) == ["add", "done", "remove"]
    assert f"user\nn = {root['n']}\nSet: {root['state']}\n" in seen[0][0]
    assert "Your last move failed: 99 is outside" in seen[1][1]


@pytest.mark.network
@pytest.mark.slow
def test_sft_learns_from_the_replies_alone(tiny):
    trl, model, tokenizer, arguments = tiny
    dataset = repair_dataset(max_n=24).select(range(3))
    trainer = trl.SFTTrainer(
        model,
        args=trl.SFTConfig(assistant_only_loss=True, **arguments),
        train_dataset=dataset,
        processing_class=tokenizer,
    )
    labels = trainer.data_collator([trainer.train_dataset[0]])["labels"][0]
    taught = tokenizer.decode(labels[labels >= 0])
    assert dataset[0]["messages"][2]["content"] in taught and "Set:" not in taught
    assert trained(trainer)["loss"] > 0


@pytest.mark.network
@pytest.mark.slow
def test_what_sft_teaches_with_tools_earns_1_in_grpo(tiny, monkeypatch):
    import torch

    trl, model, tokenizer, arguments = tiny
    repairs = repair_dataset(split="train", tools=True, max_n=30).select([0])
    settings = trl.SFTConfig(assistant_only_loss=True, max_length=None, **arguments)
    teacher = trl.SFTTrainer(model, settings, train_dataset=repairs, processing_class=tokenizer)
    batch = teacher.data_collator([teacher.train_dataset[0]])
    ids, labels = batch["input_ids"][0], batch["labels"][0]
    taught = tokenizer.decode(labels[labels >= 0]).split(tokenizer.eos_token)[:-1]
    turns, seen = iter(taught), []
    assert len(taught) == repairs[0]["turns"] and "Set:" not in "".join(taught)

    def replaying(input_ids, **ignored):
        seen.append(tokenizer.decode(input_ids[0]))
        reply = tokenizer(next(turns).strip() + tokenizer.eos_token, return_tensors="pt").input_ids
        return torch.cat([input_ids, reply.expand(len(input_ids), -1)], dim=1)

    monkeypatch.setattr(model, "generate", replaying)
    root = {name: repairs[0][name] for name in ("n", "state", "optimal_size", "turns")}
    trainer = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(num_generations=3, max_completion_length=2048, **arguments),
        train_dataset=root_dataset(1, split="train", max_n=30).map(lambda _: root),
        processing_class=tokenizer,
        environment_factory=GameEnvironment,
    )
    trainer.train()
    assert trainer.state.log_history[0]["rewards/GameEnvironment/mean"] == 1
    assert tokenizer.decode(ids).startswith(seen[0])
