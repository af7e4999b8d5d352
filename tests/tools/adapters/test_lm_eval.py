"""The lm-eval adapter, run through the real harness."""

import inspect
import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import fmean

import pytest
from support import cli, run
from surface import SETTINGS
from transformers import AutoTokenizer

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.network]
lm_eval = pytest.importorskip("lm_eval")
from lm_eval import evaluator  # noqa: E402
from lm_eval.api.model import LM  # noqa: E402
from lm_eval.models.huggingface import HFLM  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402

PROBE = "cogito_probe_bind"
TASK = f"synthsets_{PROBE}"
WINDOW = 1024  # of the model in `model_folder`


class RecordingModel(HFLM):
    """A real model that records what reaches it, after any cut by the harness."""

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, device="cpu", **keywords)
        self.calls = []  # each is (prompt, its tokens, the limit on prompt and reply together)

    def _model_generate(self, context, max_length, **keywords):
        prompt_tokens = context.shape[1]
        self.calls.append((self.tokenizer.decode(context[0]), prompt_tokens, max_length))
        return super()._model_generate(context, prompt_tokens + 2, **keywords)


class FakeModel(LM):
    """Replies with `reply(doc)`. Its chat template adds `template_suffix` to the prompt."""

    loglikelihood_rolling = None
    tokenizer_name = "fake"

    def __init__(self, reply=lambda doc: doc["answer"], template_suffix=""):
        super().__init__()
        self.reply = reply
        self.template_suffix = template_suffix

    def apply_chat_template(self, messages, add_generation_prompt=True):
        return messages[-1]["content"] + self.template_suffix

    def generate_until(self, requests):
        return [self.reply(request.doc) for request in requests]

    def loglikelihood(self, requests):
        """Rank the right answer first at a length of 1,024, and last at any other."""
        results = []
        for request in requests:
            context, choice = request.args
            assert context.endswith(f"\nAnswer: {request.doc['prefix']}")
            is_right = choice == f" {request.doc['answer']}"
            is_preferred = is_right if request.doc["group"] == "1024" else not is_right
            results.append((0.0 if is_preferred else -1.0, False))
        return results


def task_manager(metadata):
    path = synthsets.adapters.lm_eval.path()
    return TaskManager(include_path=path, include_defaults=False, metadata=metadata)


def evaluate(model, task, metadata, **keywords):
    manager = task_manager(metadata)
    return lm_eval.simple_evaluate(model, tasks=[task], task_manager=manager, **keywords)


def metric(results, task, name):
    return results["results"][task][f"{name},none"]


def test_every_corpus_runs_and_nothing_is_cut_at_a_full_window(model_folder):
    model = RecordingModel(model_folder)
    results = evaluate(model, "synthsets", {"rows": 2, "max_n": 30}, apply_chat_template=True)
    assert set(results["samples"]) == {f"synthsets_{name}" for name in synthsets.corpora()}

    for task, samples in results["samples"].items():
        assert results["versions"][task] == "2.1"
        docs = [sample["doc"] for sample in samples]
        for doc in docs:
            limit = next(limit for prompt, _, limit in model.calls if doc["prompt"] in prompt)
            assert 0 < limit <= WINDOW
            if "cogito" in task:  # only these prompts have filler
                assert limit > 0.95 * WINDOW
            group = doc["group"]
            mean_floor = fmean(other["floor"] for other in docs if other["group"] == group)
            assert metric(results, task, f"{group}_floor") == pytest.approx(mean_floor)
            assert metric(results, task, group) == 0

    unreadable = fmean(metric(results, task, "unreadable") for task in results["samples"])
    assert unreadable > 0
    assert metric(results, "synthsets", "unreadable") == pytest.approx(unreadable)
    assert metric(results, "synthsets", "score") == 0


def test_each_length_is_scored_and_options_reach_the_prompts(model_folder):
    def reply(doc):
        return f"The answer is {doc['answer']}." if doc["group"] == "2048" else ""

    settings = {"evidence": "removed", "shots": 1, "tokenizer": model_folder, "rows": 3}
    # `seed` is an argument of the model, so it must not change the prompts.
    metadata = settings | {"max_seq_lengths": [2048, 4096], "seed": 5}
    results = evaluate(FakeModel(reply), TASK, metadata)
    expected = {"2048": 1, "4096": 0, "score": 0.5, "unreadable": 0.5, "cut_off": 0}
    assert {name: metric(results, TASK, name) for name in expected} == expected
    first_row = synthsets.prompts(PROBE, "strict-seq2048-fixed", "test", **settings)[0]
    assert results["samples"][TASK][0]["doc"]["prompt"] == first_row["prompt"]


def test_choices_are_ranked_after_the_prefix(model_folder):
    metadata = {"tokenizer": model_folder, "rows": 4, "max_seq_lengths": [1024, 2048]}
    results = evaluate(FakeModel(), "synthsets_choice", metadata)
    with_choices = set(synthsets.corpora()) - {"cogito_probe_arith", "extremal", "metaothello"}
    tasks = [f"synthsets_{name}_choice" for name in with_choices]
    assert set(results["results"]) == {"synthsets_choice", *tasks}
    expected = {"1024": 1, "2048": 0, "score": 0.5, "score_floor": 1 / 16}
    assert {name: metric(results, f"{TASK}_choice", name) for name in expected} == expected
    mean_score = fmean(metric(results, task, "score") for task in tasks)
    assert metric(results, "synthsets_choice", "score") == pytest.approx(mean_score)


@pytest.mark.parametrize(
    ("template_suffix", "metadata", "reply", "outcome"),
    [
        ("<think>\n", {}, "Answer: {}", "cut_off"),
        ("<think>\n", {}, "Hmm.</think>Answer: {}", "score"),
        ("<think>\n\n</think>\n\n", {}, "Answer: {}", "score"),
        ("<think>\n", {"think_end_token": "</think>"}, "Answer: {}", "score"),
        ("", {"think_end_token": "</think>"}, "Hmm, " * 32 + "Answer: {}", "cut_off"),
        ("", {}, "Hmm, " * 32, "cut_off"),
        ("", {}, "Hmm, ", "unreadable"),
    ],
)
def test_a_reply_that_was_cut_off_is_told_from_a_wrong_one(
    template_suffix, metadata, reply, outcome, model_folder
):
    model = FakeModel(lambda doc: reply.format(doc["answer"]), template_suffix)
    metadata = metadata | {"tokenizer": model_folder, "rows": 1}
    results = evaluate(model, TASK, metadata, apply_chat_template=True)
    nonzero = [name for name in ("score", "unreadable", "cut_off") if metric(results, TASK, name)]
    assert nonzero == [outcome]


@pytest.mark.parametrize(
    ("task", "metadata", "keywords"),
    [
        (TASK, {"max_seq_lengths": [4096]}, {}),
        (f"{TASK}_choice", {"max_seq_lengths": [4096]}, {}),
        (TASK, {"context_length": 1000, "max_seq_lengths": [1024]}, {}),
        (TASK, {}, {"system_instruction": "Be careful. " * 50}),
        ("synthsets_zoology_multihop", {}, {"gen_kwargs": {"max_tokens": 900}}),
    ],
)
def test_no_evidence_is_cut_for_a_model_made_in_python(task, metadata, keywords, model_folder):
    from transformers import AutoModelForCausalLM

    model = RecordingModel(AutoModelForCausalLM.from_pretrained(model_folder))
    with pytest.raises(ValueError, match=r"would cut the start of .* window of 1,0[02][04]"):
        evaluate(model, task, metadata | {"rows": 1}, apply_chat_template=True, **keywords)


@pytest.mark.parametrize("key", ["max_gen_toks", "max_new_tokens", "max_tokens"])
def test_the_users_reply_budget_holds_in_any_spelling(key, model_folder):
    model = RecordingModel(model_folder)
    evaluate(model, TASK, {"rows": 1}, gen_kwargs=f"{key}=300", apply_chat_template=True)
    ((_, prompt_tokens, limit),) = model.calls
    assert limit - prompt_tokens == 300
    assert 0.95 * WINDOW < limit <= WINDOW
    with pytest.raises(ValueError, match=r"a length of 2\d{3} would hold"):
        evaluate(model, TASK, {"rows": 1}, gen_kwargs={key: 2000})


def evaluator_with_variable_renamed(name):
    """Return the globals of the real evaluator, as a later release with that rename would be."""
    source = re.sub(rf"\b{name}\b", "renamed", inspect.getsource(evaluator))
    namespace = {"__name__": evaluator.__name__}
    exec(source, namespace)
    return namespace


def unsupported_harness_message(variable, function):
    """Return a pattern for the error, which must name the one version that we allow."""
    (requirement,) = SETTINGS["project"]["optional-dependencies"]["lm-eval"]
    series, patch, next_patch = re.search(r">=(.*)\.(\d+),<\1\.(\d+)$", requirement).groups()
    assert int(next_patch) == int(patch) + 1
    return rf"'{variable}' in lm_eval\.evaluator\.{function}, .* lm-eval {series}\.{patch}\b"


@pytest.mark.parametrize("task", [TASK, "synthsets"])
@pytest.mark.parametrize("variable", ["lm", "gen_kwargs"])
def test_a_harness_that_renamed_a_variable_is_refused(variable, task):
    simple_evaluate = evaluator_with_variable_renamed(variable)["simple_evaluate"]
    message = unsupported_harness_message(variable, "simple_evaluate")
    with pytest.raises(RuntimeError, match=message):
        simple_evaluate(FakeModel(), tasks=[task], task_manager=task_manager({"rows": 1}))


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
def test_a_task_made_before_the_evaluation_is_fitted_to_the_model_or_refused(model_folder):
    tasks = task_manager({"rows": 1}).load([TASK])  # with no model, it has two lengths
    model = RecordingModel(model_folder)
    evaluator.evaluate(lm=model, task_dict=tasks, apply_chat_template=True)
    ((_, _, limit),) = model.calls
    assert 0.95 * WINDOW < limit <= WINDOW

    changed_evaluate = evaluator_with_variable_renamed("lm")["evaluate"]
    with pytest.raises(RuntimeError, match=unsupported_harness_message("lm", "evaluate")):
        changed_evaluate(renamed=model, task_dict=tasks)


def test_a_task_can_be_made_inside_evaluate_which_has_no_gen_kwargs(model_folder):
    manager = task_manager({"tokenizer": model_folder, "rows": 1})

    def reply_after_making_a_task(doc):
        manager.load([TASK])
        return doc["answer"]

    model = FakeModel(reply_after_making_a_task)
    results = evaluator.evaluate(lm=model, task_dict=manager.load([TASK]))
    assert metric(results, TASK, "score") == 1


def test_a_group_leaves_out_what_cannot_fit(model_folder, caplog):
    metadata = {"tokenizer": model_folder, "rows": 1, "max_n": 20, "max_seq_lengths": [256, 448]}
    results = evaluate(FakeModel(), "synthsets", metadata)
    assert TASK not in results["samples"]
    assert f"{TASK} is skipped" in caplog.text
    assert "cogito_probe_props leaves out strict-seq256-fixed" in caplog.text
    assert metric(results, "synthsets", "score") == 1


@pytest.mark.parametrize("task", [TASK, "synthsets", "synthsets_choice"])
@pytest.mark.parametrize("version", ["1.1", 1.1])
def test_version_1_of_the_prompts_is_refused(version, task):
    with pytest.raises(ValueError, match=r"version 1\.1 .* removed.*install synthsets 0\.3\.0"):
        evaluate(FakeModel(), task, {"prompt_version": version})


@pytest.mark.parametrize(
    ("key", "intended"),
    [("max_seq_lenghts", "max_seq_lengths"), ("lengths", "max_seq_lengths"), ("shot", "shots")],
)
def test_a_misspelt_key_is_refused(key, intended):
    with pytest.raises(ValueError, match=f"unknown key '{key}' .* did you mean '{intended}'"):
        evaluate(FakeModel(), TASK, {key: [8192]})


def test_a_users_own_keys_are_allowed(model_folder):
    own_keys = {"task": "mine", "step": 1000, "filter": None}
    results = evaluate(FakeModel(), TASK, own_keys | {"tokenizer": model_folder, "rows": 1})
    assert metric(results, TASK, "score") == 1


def test_a_server_is_sent_the_whole_prompt_or_nothing(model_folder):
    pytest.importorskip("tenacity")
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"index": 0, "text": "red"}]}).encode())

    def evaluate_on_server(**more_model_args):
        address = f"http://127.0.0.1:{server.server_port}/v1/completions"
        model_args = {"model": model_folder, "base_url": address, **more_model_args}
        metadata = model_args | {"rows": 1, "max_seq_lengths": [8192]}
        return evaluate("local-completions", TASK, metadata, model_args=model_args)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with pytest.raises(ValueError, match=r"window of 2,047\. .* as max_length"):
                evaluate_on_server()
            assert received == []
            results = evaluate_on_server(max_length=8192)
        finally:
            server.shutdown()
    sent = AutoTokenizer.from_pretrained(model_folder).batch_decode(received[0]["prompt"])
    assert "".join(sent) == results["samples"][TASK][0]["doc"]["prompt"]
    assert received[0]["max_tokens"] == 64


@pytest.mark.usefixtures("harness_without_its_own_tasks")
def test_the_manuals_two_commands_on_three_ranks_and_a_subfolder(model_folder, tmp_path):
    shutil.copytree(model_folder, tmp_path / "repo" / "step1")
    run(
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 3),
        *("--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"),
        *("-m", "lm_eval", "run", "--model", "hf", "--device", "cpu", "--tasks", f"{TASK}_choice"),
        *("--model_args", f"pretrained={tmp_path / 'repo'},subfolder=step1"),
        *("--include_path", cli("lm-eval-path").stdout.strip()),
        *("--metadata", json.dumps({"max_seq_lengths": [512, 768, 1024], "rows": 2})),
        *("--log_samples", "--output_path", tmp_path / "logs"),
        env={"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"},
    )
    (results,) = (tmp_path / "logs").rglob("results_*.json")
    figures = json.loads(results.read_text())["results"][f"{TASK}_choice"]
    printed = cli("report", tmp_path / "logs", "--json", "--plot", tmp_path / "sweep.png").stdout
    lines = json.loads(printed)["by_length"]
    assert [(line["length"], line["rows"]) for line in lines] == [(512, 2), (768, 2), (1024, 2)]
    assert all(line["score"] == figures[f"{line['length']},none"] for line in lines)
    assert lines[0]["model"].endswith("repo/step1") and (tmp_path / "sweep.png").stat().st_size
