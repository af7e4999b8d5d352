"""The lm-eval adapter, run through the real harness."""

import inspect
import json
import re
import shutil
import sys
from statistics import fmean

import pytest
from stand_in_server import model_server
from support import CORPORA_WITH_PROMPTS, cli, run
from surface import SETTINGS
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = [pytest.mark.slow, pytest.mark.network]
lm_eval = pytest.importorskip("lm_eval")
from lm_eval import evaluator  # noqa: E402
from lm_eval.api.model import LM  # noqa: E402
from lm_eval.loggers import EvaluationTracker  # noqa: E402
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
            is_right = choice.removesuffix(".") == f" {request.doc['answer']}"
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
    results = evaluate(model, "synthsets", {"rows": 2, "max_n": 14}, apply_chat_template=True)
    with_low_floors = set(CORPORA_WITH_PROMPTS) - {"extremal"}
    assert set(results["samples"]) == {f"synthsets_{name}" for name in with_low_floors}

    for task, samples in results["samples"].items():
        docs = [sample["doc"] for sample in samples]
        assert results["versions"][task] == json.loads(docs[0]["meta"])["version"]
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
    with_choices = set(CORPORA_WITH_PROMPTS) - {"cogito_probe_arith", "extremal", "metaothello"}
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
@pytest.mark.parametrize("variable", ["lm", "gen_kwargs", "num_fewshot", "system_instruction"])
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


def test_a_group_leaves_out_high_floors_and_missing_controls(model_folder, caplog):
    arith = "synthsets_cogito_probe_arith"
    metadata = {"tokenizer": model_folder, "rows": 3, "max_seq_lengths": [1024], "max_n": 14}

    def tasks_run(name, **more):
        samples = evaluate(FakeModel(), name, metadata | more)["samples"]
        return {name: [sample["doc"]["task"] for sample in samples[name]] for name in samples}

    in_group = tasks_run("synthsets")
    assert "synthsets_extremal" not in in_group
    assert len(in_group[arith]) == 3 and "match" not in in_group[arith]
    assert re.search(r"floor of match \(1\.00\) is above 0\.5", caplog.text)
    assert tasks_run(arith)[arith] == in_group[arith]
    assert "largest_set" in tasks_run("synthsets_extremal")["synthsets_extremal"]

    control = tasks_run("synthsets", evidence="removed")
    assert control == {name: tasks for name, tasks in in_group.items() if "cogito" in name}
    with pytest.raises(ValueError, match="zoology_mqar has no control"):
        tasks_run("synthsets_zoology_mqar", evidence="removed")


@pytest.mark.parametrize("apply_chat_template", [True, False])
def test_the_filler_gives_way_to_a_system_instruction(apply_chat_template, model_folder):
    model = RecordingModel(model_folder)
    instruction = "Be careful. " * 50
    keywords = {"system_instruction": instruction, "apply_chat_template": apply_chat_template}
    evaluate(model, TASK, {"rows": 2}, **keywords)
    assert len(model.calls) == 2
    for prompt, _, limit in model.calls:
        assert instruction in prompt
        assert 0.9 * WINDOW < limit <= WINDOW


def test_a_tokenizer_in_the_metadata_measures_the_prompts(model_folder):
    settings = {"tokenizer": "openai-community/gpt2", "rows": 1}
    results = evaluate(RecordingModel(model_folder), TASK, settings | {"max_seq_lengths": [768]})
    row = synthsets.prompts(PROBE, "strict-seq768-fixed", "test", **settings)[0]
    assert results["samples"][TASK][0]["doc"]["prompt"] == row["prompt"]


def test_hops_in_the_metadata_chooses_the_distances():
    task = "synthsets_zoology_multihop"
    results = evaluate(FakeModel(), task, {"hops": [3, 4], "rows": 12})
    assert {sample["doc"]["task"] for sample in results["samples"][task]} == {"hop3", "hop4"}


def test_num_fewshot_means_shots(model_folder):
    metadata = {"tokenizer": model_folder, "rows": 1, "max_seq_lengths": [2048]}
    results = evaluate(FakeModel(), TASK, metadata, num_fewshot=2)
    (sample,) = results["samples"][TASK]
    context, _ = sample["arguments"][0]
    assert context == sample["doc"]["prompt"]
    assert context.count("\nReply: ") == results["n-shot"][TASK] == 2
    with pytest.raises(ValueError, match="num_fewshot is 2, but shots in --metadata is 1"):
        evaluate(FakeModel(), TASK, metadata | {"shots": 1}, num_fewshot=2)


class CharacterModel(FakeModel):
    """Like Megatron's back end, this is a plain `LM` that has a window and its own tokens."""

    max_length = 3000

    def tok_encode(self, text):
        return list(text.encode())


def test_any_back_end_is_asked_for_its_window_and_its_count():
    results = evaluate(CharacterModel(), TASK, {"rows": 1, "max_seq_lengths": [3000]})
    assert 2700 < len(results["samples"][TASK][0]["doc"]["prompt"]) + 64 <= 3000
    with pytest.raises(ValueError, match=r"would cut the start of .* window of 3,000"):
        evaluate(CharacterModel(), TASK, {"rows": 1, "max_seq_lengths": [4096]})


def test_a_ranking_in_which_all_choices_tie_is_no_score():
    model = FakeModel()
    model.loglikelihood = lambda requests: [(-1.0, False)] * len(requests)
    task = "synthsets_zoology_multihop_choice"
    results = evaluate(model, task, {"configs": {"zoology_multihop": "N2-H1-V4096"}, "rows": 12})
    assert (metric(results, task, "score"), metric(results, task, "tied")) == (0, 1)


def test_ranking_is_refused_if_the_tokenizer_appends_its_end_token(model_folder):
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    end = (tokenizer.eos_token, tokenizer.eos_token_id)
    template = TemplateProcessing(single=f"$A {tokenizer.eos_token}", special_tokens=[end])
    tokenizer.backend_tokenizer.post_processor = template
    task = f"{TASK}_choice"
    with pytest.raises(ValueError, match=r"appends its end token.* add_bos_token=False"):
        evaluate(RecordingModel(model_folder, tokenizer=tokenizer), task, {"rows": 1})
    model = RecordingModel(model_folder, tokenizer=tokenizer, add_bos_token=False)
    assert metric(evaluate(model, task, {"rows": 1}), task, "tied") == 0


def test_a_choice_does_not_win_by_beginning_the_right_one():
    def loglikelihood(requests):
        """Write the right answer and a full stop, with a probability of 0.9 for each character."""
        results = []
        for request in requests:
            choice = request.args[1]
            is_written = f" {request.doc['answer']}.".startswith(choice)
            results.append((-0.1 * len(choice) if is_written else -99.0, False))
        return results

    model = FakeModel()
    model.loglikelihood = loglikelihood
    task = "synthsets_zoology_multihop_choice"
    results = evaluate(model, task, {"configs": {"zoology_multihop": "N40-H1-V128"}, "rows": 48})
    docs = [sample["doc"] for sample in results["samples"][task]]
    assert any(doc["answer"][:-1] in doc["choices"] for doc in docs)
    assert metric(results, task, "score") == 1


def evaluate_on_server(back_end, address, task, metadata, model_args, **keywords):
    pytest.importorskip("tenacity")
    model_args = model_args | {"base_url": address}
    return evaluate(back_end, task, model_args | metadata, model_args=model_args, **keywords)


def test_a_server_is_sent_the_whole_prompt_or_nothing(model_folder):
    metadata = {"rows": 1, "max_seq_lengths": [8192]}
    with model_server(lambda request: ("red", "stop")) as server:
        arguments = ("local-completions", f"{server.url}/completions", TASK, metadata)
        with pytest.raises(ValueError, match=r"window of 2,047\. .* as max_length"):
            evaluate_on_server(*arguments, {"model": model_folder})
        assert server.requests == []
        results = evaluate_on_server(*arguments, {"model": model_folder, "max_length": 8192})
    (request,) = server.requests
    sent = AutoTokenizer.from_pretrained(model_folder).batch_decode(request["prompt"])
    assert "".join(sent) == results["samples"][TASK][0]["doc"]["prompt"]
    assert request["max_tokens"] == 64


def test_a_prompt_is_fitted_to_the_servers_own_tokenizer():
    with model_server(lambda request: ("red", "stop"), lambda text: list(text.encode())) as server:
        results = evaluate_on_server(
            *("local-completions", f"{server.url}/completions", TASK),
            {"rows": 1, "max_seq_lengths": [4096]},
            {"model": "served-name", "max_length": 4096},
        )
    (sent,) = server.requests[0]["prompt"]
    assert bytes(sent).decode() == results["samples"][TASK][0]["doc"]["prompt"]
    assert len(sent) + 64 > 0.9 * 4096


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Hmm. " * 200 + "The answer is {}", "cut_off"),
        ("Hmm. " * 200 + "</think>The answer is {}", "score"),
        ("The answer is {}. Now the next", "cut_off"),
        ("The answer is {}", "score"),
        (None, "cut_off"),
    ],
    ids=["opened", "closed", "breaks off", "short", "null"],
)
def test_a_chat_server_is_not_paid_for_unfinished_thinking(
    reply, outcome, thinking_tokenizer_folder
):
    task = "synthsets_zoology_multihop"
    metadata = {"configs": {"zoology_multihop": "N8-H2-V4096"}, "rows": 1}
    (doc,) = eval_dataset("zoology_multihop", [], "N8-H2-V4096", rows=1)
    text = reply and reply.format(doc["answer"])
    with model_server(lambda request: (text, "length")) as server:
        results = evaluate_on_server(
            *("local-chat-completions", f"{server.url}/chat/completions", task, metadata),
            {"model": thinking_tokenizer_folder},
            apply_chat_template=True,
        )
    nonzero = [name for name in ("score", "unreadable", "cut_off") if metric(results, task, name)]
    assert nonzero == [outcome]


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
    assert lines[0]["model"] == "repo"
    assert (tmp_path / "sweep.png").stat().st_size


def test_several_questions_reach_the_prompts_and_the_report(model_folder, tmp_path):
    settings = {"rows": 2, "questions": 4, "tokenizer": model_folder}
    contexts = list(eval_dataset(PROBE, 1024, **settings)["context"])
    model = FakeModel(lambda doc: doc["answer"] if doc["context"] == contexts[0] else "nobody")
    tracker = EvaluationTracker(output_path=str(tmp_path))
    metadata = settings | {"max_seq_lengths": [1024]}
    results = evaluate(model, TASK, metadata, evaluation_tracker=tracker)
    # One context is all right and the other all wrong, which is as uncertain as two rows are.
    for name in ("score", "score_stderr", "1024", "1024_stderr"):
        assert metric(results, TASK, name) == pytest.approx(0.5)

    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples(TASK, samples[TASK])
    rows = synthsets.report(tmp_path).rows
    assert list(rows["context"]) == contexts
    assert json.loads(rows["options"][0])["questions"] == 4
