"""The Inspect adapter, run through the real Inspect."""

import itertools
import json

import pytest
from stand_in_server import model_server
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = [pytest.mark.slow, pytest.mark.network]
inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai.model import GenerateConfig, ModelOutput, ModelUsage, get_model  # noqa: E402

PROBE = "cogito_probe_bind"
TASK = f"synthsets/{PROBE}"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Return a function that runs one task and returns its log, which goes in `tmp_path/logs`."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def evaluate(task, model, **keywords):
        logs = str(tmp_path / "logs")
        (log,) = inspect_ai.eval(task, model, log_dir=logs, display="none", **keywords)
        assert log.status == "success", log.error
        return log

    return evaluate


def mock_model(reply, stop_reason="stop", **keywords):
    """Return a model that answers with `reply(prompt, generate_config)`."""

    def generate(messages, tools, tool_choice, config):
        output = ModelOutput.from_content("mockllm", reply(messages[-1].text, config), stop_reason)
        output.usage = ModelUsage()  # without this, the mock downloads a tokenizer to count with
        return output

    return get_model("mockllm/model", custom_outputs=generate, memoize=False, **keywords)


def metrics_of(log):
    rewards, statuses = log.results.scores
    assert list(statuses.metrics) == ["unreadable", "cut_off"]
    return {name: metric.value for name, metric in (rewards.metrics | statuses.metrics).items()}


def test_every_corpus_has_a_task():
    assert list(synthsets.adapters.inspect.TASKS) == synthsets.corpora()


def test_each_length_is_reported_with_its_floor(evaluate, model_folder, tmp_path):
    rows = eval_dataset(PROBE, [1024, 2048], rows=2, tokenizer=model_folder).to_list()
    answers_at_1024 = {row["prompt"]: row["answer"] for row in rows if row["group"] == "1024"}
    settings_seen = set()

    def reply(prompt, config):
        settings_seen.add((config.max_tokens, config.temperature))
        return f"**{answers_at_1024.get(prompt, 'I cannot say')}**"

    task_args = {"length": ["1024", "2048"], "rows": 2, "tokenizer": model_folder}
    metrics = metrics_of(evaluate(TASK, mock_model(reply), task_args=task_args, epochs=2))
    expected = {
        "1024": 1,
        "2048": 0,
        "reward": 0.5,
        "score": 0.5,
        "score_floor": 1 / 16,
        "unreadable": 0.5,
        "cut_off": 0,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert settings_seen == {(json.loads(rows[0]["meta"])["reply_tokens"], 0)}
    lines = synthsets.report(tmp_path / "logs").by_length
    assert lines[["length", "rows", "score", "measured"]].to_numpy().tolist() == [
        [1024, 2, 1, True],
        [2048, 2, 0, False],
    ]


def test_the_log_holds_the_version_and_the_replies_that_were_cut_off(evaluate):
    model = mock_model(lambda prompt, config: "**I cannot say**", stop_reason="max_tokens")
    task_args = {"rows": 1, "max_n": 20, "prompt_version": "2.1"}
    log = evaluate("synthsets/extremal", model, task_args=task_args)
    assert metrics_of(log)["cut_off"] == 1
    assert log.eval.task_version == "2.1"


# `-T prompt_version=1.1` arrives as a number.
@pytest.mark.parametrize("version", ["1.1", 1.1])
def test_version_1_of_the_prompts_is_refused(version, evaluate):
    model = mock_model(lambda prompt, config: "")
    with pytest.raises(ValueError, match=r"version 1\.1 .* removed.*install synthsets 0\.3\.0"):
        evaluate(TASK, model, task_args={"prompt_version": version})


def test_metrics_of_no_samples_are_empty():
    # Inspect's display asks for them before the first sample, and warns if one raises.
    adapter = synthsets.adapters.inspect
    assert adapter.unanswered()([]) == {}
    assert adapter.beside_floors()([]) == {}


@pytest.mark.parametrize("place", ["model", "task", "eval"])
def test_the_users_settings_hold_wherever_they_are_set(place, evaluate, model_folder):
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    requests = []

    def reply(prompt, config):
        requests.append((len(tokenizer.encode(prompt)), config.max_tokens, config.temperature))
        return ""

    settings = {"max_tokens": 1000, "temperature": 0.7}
    config = GenerateConfig(**settings)
    task = synthsets.adapters.inspect.TASKS[PROBE](length=2048, rows=1, tokenizer=model_folder)
    if place == "model":
        evaluate(task, mock_model(reply, config=config))
    elif place == "task":
        evaluate(inspect_ai.task_with(task, config=config), mock_model(reply))
    else:
        evaluate(task, mock_model(reply), **settings)
    # The prompt has shrunk, to leave 1,000 of the 2,048 tokens for the reply.
    assert requests == [(pytest.approx(1000, abs=48), 1000, 0.7)]


def test_a_local_model_is_greedy_and_its_tokenizer_is_used(evaluate, model_folder):
    task_args = {"length": 1024, "rows": 1, "reply_tokens": 8}
    model_args = {"model_path": model_folder, "device": "cpu"}
    log = evaluate(TASK, "hf/local", model_args=model_args, task_args=task_args, epochs=2)
    first, second = log.samples
    assert first.output.completion == second.output.completion != ""
    assert 0.95 * 1024 < first.output.usage.total_tokens <= 1024
    assert metrics_of(log)["cut_off"] == 1


def test_the_filler_gives_way_to_a_system_message(evaluate, model_folder):
    task_args = {"length": 1024, "rows": 1, "reply_tokens": 4}
    model_args = {"model_path": model_folder, "device": "cpu"}
    message = "Be careful. " * 50
    log = evaluate(
        TASK, "hf/local", model_args=model_args, task_args=task_args, system_message=message
    )
    assert 0.9 * 1024 < log.samples[0].output.usage.total_tokens <= 1024


def test_failed_samples_count_against_the_run(evaluate, tmp_path):
    calls = itertools.count()

    def reply(prompt, config):
        if next(calls) >= 2:
            raise RuntimeError("the server is down")
        return "<answer>1</answer>"

    task = "synthsets/zoology_mqar"
    evaluate(task, mock_model(reply), task_args={"rows": 8}, fail_on_error=False)
    (line,) = synthsets.report(tmp_path / "logs").table.to_dict("records")
    assert (line["rows"], line["failed"], line["cause"]) == (8, 0.75, "failed")


# Inspect remembers the address of a base model's server, so the tests share one.
@pytest.fixture(scope="module")
def server():
    with model_server(reply=None) as server:
        yield server


@pytest.mark.parametrize(
    ("reply", "finish_reason", "limits", "outcome"),
    [
        ("Hmm. The answer is {}", "length", {}, "cut_off"),
        ("The answer is {}. That seems right.", "length", {}, "cut_off"),
        ("Hmm.</think>The answer is {}", "length", {}, "score"),
        ("Hmm.</think><answer>{}</answer>\nHope that helps", "stop", {}, "score"),
        ("The answer is {}", "stop", {"token_limit": 10}, "cut_off"),
        (None, "stop", {}, "cut_off"),
    ],
)
def test_a_vllm_server_is_not_paid_for_unfinished_thinking(
    reply, finish_reason, limits, outcome, evaluate, thinking_tokenizer_folder, server
):
    pytest.importorskip("openai")
    (row,) = eval_dataset(PROBE, 1024, rows=1, tokenizer=thinking_tokenizer_folder)
    text = reply and reply.format(row["answer"])
    server.reply = lambda request: (text, finish_reason)
    # The tokenizer is that of the base model, without the adapter.
    name = f"vllm/{thinking_tokenizer_folder}:adapter"
    model = get_model(name, base_url=server.url, memoize=False)
    log = evaluate(TASK, model, task_args={"length": 1024, "rows": 1}, **limits)
    assert server.requests[-1]["messages"][-1]["content"] == row["prompt"]
    metrics = metrics_of(log)
    assert [name for name in ("score", "unreadable", "cut_off") if metrics[name]] == [outcome]


def test_several_questions_reach_the_prompts_and_the_report(evaluate, model_folder, tmp_path):
    settings = {"rows": 2, "questions": 4, "tokenizer": model_folder}
    rows = eval_dataset(PROBE, 1024, **settings).to_list()
    first_context = {row["prompt"]: row["answer"] for row in rows[:4]}
    model = mock_model(lambda prompt, config: first_context.get(prompt, "nobody"))
    metrics = metrics_of(evaluate(TASK, model, task_args={"length": 1024, **settings}))
    # One context is all right and the other all wrong, which is as uncertain as two rows are.
    assert (metrics["score"], metrics["stderr"]) == (0.5, pytest.approx(0.5))
    results = synthsets.report(tmp_path / "logs").rows
    assert list(results["context"]) == [row["context"] for row in rows]
    assert json.loads(results["options"][0])["questions"] == 4
