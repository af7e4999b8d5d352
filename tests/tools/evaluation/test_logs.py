"""Which logs of the harnesses make one run. Each test edits copies of real logs."""

import json
import shutil

import pytest
from graded_rows import values
from support import ROOT

import synthsets

REFERENCE = ROOT / "tests" / "reference"
TASK = "synthsets_zoology_multihop"


def lm_eval_log(folder, second, score, edit=None, **sample_fields):
    """Write a run in which every row has this score. `edit` changes its results file."""
    source = REFERENCE / "logs_0.3.0" / "tiny"
    results = json.loads(next(source.glob("results_*")).read_text())
    if edit:
        edit(results)
    samples = map(json.loads, next(source.glob("samples_*")).read_text().splitlines())
    fields = {"score": score, "unreadable": 0} | sample_fields
    time = f"2026-01-01T00-00-{second:02}.0"
    (folder / f"results_{time}.json").write_text(json.dumps(results))
    lines = [json.dumps(sample | fields) for sample in samples]
    (folder / f"samples_{TASK}_{time}.jsonl").write_text("\n".join(lines))


def with_arguments(text):
    def edit(results):
        results["config"]["model_args"] += f",{text}"

    return edit


def with_task(part, **entries):
    return lambda results: results["configs"][TASK][part].update(entries)


def with_config(**entries):
    return lambda results: results["config"].update(entries)


def inspect_log(folder, second, score, edit=None):
    pytest.importorskip("inspect_ai")
    log = json.loads(next((REFERENCE / "logs_0.3.0").glob("*.json")).read_text())
    for sample in log["samples"]:
        sample["scores"]["reward"].update(value=score, metadata={"status": "answered"})
    if edit:
        edit(log)
    (folder / f"2026-01-01T00-00-{second:02}_task_id.json").write_text(json.dumps(log))


def with_spec(part, **entries):
    return lambda log: log["eval"][part].update(entries)


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
@pytest.mark.parametrize("pattern", ["tiny", "*.json"], ids=["lm-eval", "Inspect"])
def test_logs_of_earlier_releases_open_with_the_rewards_that_they_hold(release, pattern):
    if pattern == "*.json":
        pytest.importorskip("inspect_ai")
    report = synthsets.report(list((REFERENCE / f"logs_{release}").glob(pattern)))
    assert sorted(report.rows["reward"]) == [0, 1, 1, 1]
    assert values(report.by_length, "config", "rows", "score") == [["N8-H2-V4096", 4, 0.75]]


@pytest.mark.parametrize(
    ("write", "edit", "column"),
    [
        (lm_eval_log, with_task("generation_kwargs", max_gen_toks=4000), "max_gen_toks"),
        (lm_eval_log, with_arguments("enable_thinking=True"), "enable_thinking"),
        (lm_eval_log, with_arguments("load_in_4bit=True"), "load_in_4bit"),
        (lm_eval_log, with_arguments("think_end_token=</think>"), "think_end_token"),
        (lm_eval_log, with_arguments("add_bos_token=True"), "add_bos_token"),
        (lm_eval_log, with_arguments("never_heard_of=1"), "never_heard_of"),
        (lm_eval_log, with_arguments("peft=/home/me/adapter"), "peft"),
        (lm_eval_log, with_task("metadata", steps=6), "steps"),
        (lm_eval_log, lambda results: results.update(chat_template=None), "chat_template"),
        (
            lm_eval_log,
            lambda results: results.update(system_instruction="Hi"),
            "system_instruction",
        ),
        (lm_eval_log, lambda results: results.update(chat_template_sha="0"), "fingerprint"),
        (lm_eval_log, with_config(model_sha="abc"), "fingerprint"),
        (inspect_log, with_spec("model_args", revision="step100"), "revision"),
        (inspect_log, with_spec("model_generate_config", temperature=0.7), "temperature"),
        (inspect_log, with_spec("task_args", steps=6), "steps"),
        (inspect_log, with_spec("config", token_limit=99), "token_limit"),
        (inspect_log, lambda log: log["plan"]["config"].update(max_tokens=9), "max_tokens"),
    ],
)
def test_runs_that_differ_get_a_line_each_and_only_the_difference_is_shown(
    write, edit, column, tmp_path
):
    write(tmp_path, 0, 0.0)
    write(tmp_path, 1, 1.0, edit)
    lines = synthsets.report(tmp_path).by_length
    assert sorted(lines["score"]) == [0, 1]
    assert list(lines)[:3] == ["model", column, "corpus"]


@pytest.mark.parametrize(
    ("write", "edit"),
    [
        (lm_eval_log, with_config(device="cuda", batch_size=8, limit=3)),
        (lm_eval_log, with_config(torch_seed=1)),
        (lm_eval_log, with_arguments("batch_size=4,token=hf_other,cache_dir=/scratch")),
        (lm_eval_log, with_task("metadata", rows=9, max_seq_lengths=[512], config_source="/x")),
        (inspect_log, with_spec("model_generate_config", seed=1, max_connections=2)),
        (inspect_log, with_spec("task_args", rows=9, length=512)),
    ],
)
def test_runs_that_differ_in_nothing_that_matters_share_a_line(write, edit, tmp_path):
    write(tmp_path, 0, 0.0)
    write(tmp_path, 1, 1.0, edit)
    assert values(synthsets.report(tmp_path).by_length, "rows", "runs", "score") == [[4, 2, 0.5]]


def test_no_key_or_local_path_reaches_a_report(tmp_path):
    def edit(results):
        results["model_name"] = "/home/SECRET/checkpoint-5"
        results["config"]["model_args"] = {
            "pretrained": results["model_name"],
            "tokenizer": "C:\\SECRET\\tokenizer",
            "peft": "runs/SECRET/adapter",
            "base_url": "https://me:SECRET@host/v1",
            "header": {"X-Custom": "SECRET"},
            "client": {"apiKey": "SECRET"},
            **dict.fromkeys(["api_key", "token", "auth_token", "HF_TOKEN", "password"], "SECRET"),
        }

    lm_eval_log(tmp_path, 0, 0.0)
    lm_eval_log(tmp_path, 1, 1.0, edit)
    report = synthsets.report(tmp_path)
    report.save(tmp_path / "rows.csv")
    assert "SECRET" not in f"{report}{report.to_json()}{(tmp_path / 'rows.csv').read_text()}"
    assert report.by_length["model"].tolist() == ["checkpoint-5", "tiny"]


def test_samples_without_their_results_file_join_no_other_run(tmp_path):
    for second in range(2):
        lm_eval_log(tmp_path, second, float(second))
    for results in tmp_path.glob("results_*"):
        results.unlink()
    assert sorted(synthsets.report(tmp_path).by_length["score"]) == [0, 1]


def test_a_ranking_in_which_all_choices_tie_is_not_measured(tmp_path):
    lm_eval_log(tmp_path, 0, 1.0, filtered_resps=[["-2.5", "False"]] * 4)
    assert synthsets.report(tmp_path).by_length["cause"].tolist() == ["tied"]


def test_samples_that_failed_in_inspect_are_counted(tmp_path):
    def edit(log):
        for sample in log["samples"][1:]:
            error = dict.fromkeys(("message", "traceback", "traceback_ansi"), "503")
            sample.update(scores=None, error=error)

    inspect_log(tmp_path, 0, 1.0, edit)
    lines = synthsets.report(tmp_path).by_length
    assert values(lines, "rows", "failed", "measured") == [[4, 0.75, False]]


def test_the_epochs_of_inspect_are_one_run(tmp_path):
    def edit(log):
        log["samples"] += [sample | {"epoch": 2} for sample in log["samples"]]

    inspect_log(tmp_path, 0, 1.0, edit)
    assert values(synthsets.report(tmp_path).by_length, "rows", "runs") == [[4, 1]]


def test_every_file_of_a_folder_can_be_named_and_each_run_counts_once(tmp_path):
    folder = shutil.copytree(REFERENCE / "logs_0.3.0" / "tiny", tmp_path / "tiny")
    other = folder / "samples_arc_easy_2026-01-01T00-00-00.0.jsonl"
    other.write_text('{"doc": {"question": "?"}}')
    report = synthsets.report(sorted(folder.iterdir()))
    assert values(report.by_length, "rows", "runs") == [[4, 1]]
    report.save(folder / "saved.csv")
    assert str(synthsets.report(folder)) == str(report)
    with pytest.raises(ValueError, match=r"samples_arc_easy.* holds no results of synthsets"):
        synthsets.report(other)
