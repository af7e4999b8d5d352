"""Through the real Inspect."""

import json

import pytest
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = [pytest.mark.slow, pytest.mark.network]
inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai.model import GenerateConfig, ModelOutput, ModelUsage, get_model  # noqa: E402

PROBE = "cogito_probe_bind"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def evaluate(task, model, **keywords):
        logs = str(tmp_path / "logs")
        (log,) = inspect_ai.eval(task, model, log_dir=logs, display="none", **keywords)
        assert log.status == "success", log.error
        return log

    return evaluate


def mock(reply, stop_reason="stop", **keywords):
    def output(messages, tools, choice, config):
        made = ModelOutput.from_content("mockllm", reply(messages[-1].text, config), stop_reason)
        made.usage = ModelUsage()  # or the mock downloads a tokenizer to count with
        return made

    return get_model("mockllm/model", custom_outputs=output, memoize=False, **keywords)


def figures(log):
    rewards, statuses = log.results.scores
    assert list(statuses.metrics) == ["unreadable", "cut_off"]
    return {name: metric.value for name, metric in (rewards.metrics | statuses.metrics).items()}


def test_every_corpus_is_found_and_reported_with_floors(evaluate, model_folder, tmp_path):
    rows = eval_dataset(PROBE, [1024, 2048], rows=2, tokenizer=model_folder).to_list()
    known, settings = {row["prompt"]: row["answer"] for row in rows[::2]}, set()

    def reply(prompt, config):
        settings.add((config.max_tokens, config.temperature))
        return f"**{known.get(prompt, 'I cannot say')}**"

    given = {"length": ["1024", "2048"], "rows": 2, "tokenizer": model_folder}
    scores = figures(evaluate(f"synthsets/{PROBE}", mock(reply), task_args=given, epochs=2))
    names = ("1024", "2048", "reward", "score", "score_floor", "unreadable", "cut_off")
    assert [scores[name] for name in names] == [1, 0, 0.5, 0.5, 1 / 16, 0.5, 0]
    assert settings == {(json.loads(rows[0]["meta"])["reply_tokens"], 0)}
    lines = synthsets.report(tmp_path / "logs").by_length
    assert lines[["length", "rows", "score", "measured"]].to_numpy().tolist() == [
        [1024, 2, 1, True],
        [2048, 2, 0, False],
    ]
    given = {"rows": 1, "max_n": 20, "prompt_version": "2.1"}
    log = evaluate("synthsets/extremal", mock(reply, "max_tokens"), task_args=given)
    assert (figures(log)["cut_off"], log.eval.task_version) == (1, "2.1")
    assert list(synthsets.adapters.inspect.TASKS) == synthsets.corpora()


def test_metrics_of_no_samples_are_empty():
    # Inspect's display asks for them before the first sample, and warns if one raises.
    adapter = synthsets.adapters.inspect
    assert adapter.unanswered()([]) == adapter.beside_floors()([]) == {}


@pytest.mark.parametrize("place", ["model", "task", "eval"])
def test_the_users_settings_hold_wherever_they_stand(place, evaluate, model_folder):
    tokenizer, seen = AutoTokenizer.from_pretrained(model_folder), []

    def reply(prompt, config):
        seen.append((len(tokenizer.encode(prompt)), config.max_tokens, config.temperature))
        return ""

    settings = {"max_tokens": 1000, "temperature": 0.7}
    given = {place: {"config": GenerateConfig(**settings)}}
    task = synthsets.adapters.inspect.TASKS[PROBE](length=2048, rows=1, tokenizer=model_folder)
    task = inspect_ai.task_with(task, **given.get("task", {}))
    evaluate(task, mock(reply, **given.get("model", {})), **settings if place == "eval" else {})
    assert seen == [(pytest.approx(1000, abs=48), 1000, 0.7)]


def test_a_local_model_is_greedy_and_lends_its_tokenizer(evaluate, model_folder):
    given = {"length": 1024, "rows": 1, "reply_tokens": 8}
    local = {"model_path": model_folder, "device": "cpu"}
    log = evaluate(f"synthsets/{PROBE}", "hf/local", model_args=local, task_args=given, epochs=2)
    first, second = log.samples
    assert first.output.completion == second.output.completion != ""
    assert 0.95 * 1024 < first.output.usage.total_tokens <= 1024
    assert figures(log)["cut_off"] == 1
