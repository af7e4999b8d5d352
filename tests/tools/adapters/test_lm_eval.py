"""Through the real harness."""

import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import cli, run
from transformers import AutoTokenizer

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = [pytest.mark.slow, pytest.mark.network]
lm_eval = pytest.importorskip("lm_eval")
from lm_eval.api.model import LM  # noqa: E402
from lm_eval.models.huggingface import HFLM  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402

from synthsets.adapters.lm_eval_settings import check_keys  # noqa: E402

PROBE, WINDOW = "cogito_probe_bind", 1024
TASK = f"synthsets_{PROBE}"


class Watched(HFLM):
    """Notes what really reaches the model."""

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, device="cpu", **keywords)
        self.seen = []

    def _model_generate(self, context, max_length, **keywords):
        self.seen.append((self.tokenizer.decode(context[0]), context.shape[1], max_length))
        return super()._model_generate(context, context.shape[1] + 2, **keywords)


class Scripted(LM):
    loglikelihood_rolling = None
    tokenizer_name = "scripted"

    def __init__(self, reply=None, opening=""):
        super().__init__()
        self.reply, self.opening = reply, opening

    def apply_chat_template(self, turns, add_generation_prompt=True):
        return turns[-1]["content"] + self.opening

    def generate_until(self, requests):
        return [self.reply(request.doc) for request in requests]

    def loglikelihood(self, requests):
        """It knows the answer at the shortest length, and elsewhere never picks it."""
        assert all(each.args[0].endswith(f"\nAnswer: {each.doc['prefix']}") for each in requests)
        return [
            (
                -float((each.args[1] == f" {each.doc['answer']}") != (each.doc["group"] == "1024")),
                False,
            )
            for each in requests
        ]


def evaluate(model, task, metadata, **keywords):
    path = synthsets.adapters.lm_eval.path()
    manager = TaskManager(include_path=path, include_defaults=False, metadata=metadata)
    return lm_eval.simple_evaluate(model, tasks=[task], task_manager=manager, **keywords)


def test_exams_take_turns_and_never_pool_configs(model_folder):
    ladder = eval_dataset(PROBE, [1024, 2048], rows=2, tokenizer=model_folder)
    assert list(ladder["group"]) == ["1024", "2048"] * 2
    assert ladder[0]["answer"] == ladder[1]["answer"] != ladder[2]["answer"]
    both = eval_dataset(PROBE, [], ["seq1024", "strict-seq1024"], rows=1, tokenizer=model_folder)
    assert list(both["group"]) == ["seq1024_1024", "strict-seq1024_1024"]


def test_every_corpus_runs_and_nothing_is_cut_at_a_full_window(model_folder):
    model, settings = Watched(model_folder), {"rows": 2, "max_n": 30}
    results = evaluate(model, "synthsets", settings, apply_chat_template=True)
    run = set(synthsets.corpora())
    assert set(results["samples"]) == {f"synthsets_{name}" for name in run}
    for task, samples in results["samples"].items():
        figures = results["results"][task]
        assert results["versions"][task] == "2.1"
        for doc in (sample["doc"] for sample in samples):
            total = next(total for text, _, total in model.seen if doc["prompt"] in text)
            assert (0.95 * WINDOW if "cogito" in task else 0) < total <= WINDOW
            floors = [s["doc"]["floor"] for s in samples if s["doc"]["group"] == doc["group"]]
            assert figures[f"{doc['group']}_floor,none"] == pytest.approx(sum(floors) / len(floors))
            assert figures[f"{doc['group']},none"] == 0
    group = results["results"]["synthsets"]
    tasks = [results["results"][task]["unreadable,none"] for task in results["samples"]]
    assert (
        group["score,none"] == 0 < group["unreadable,none"] == pytest.approx(sum(tasks) / len(run))
    )


def test_each_length_is_scored_and_options_pass(model_folder):
    model = Scripted(lambda doc: f"The answer is {doc['answer']}." * (doc["group"] == "2048"))
    settings = {"evidence": "removed", "shots": 1, "tokenizer": model_folder, "rows": 3}
    results = evaluate(model, TASK, settings | {"max_seq_lengths": [2048, 4096], "seed": 5})
    names = ("2048", "4096", "score", "unreadable", "cut_off")
    assert [results["results"][TASK][f"{name},none"] for name in names] == [1, 0, 0.5, 0.5, 0]
    expected = synthsets.prompts(PROBE, "strict-seq2048-fixed", "test", **settings)[0]
    assert results["samples"][TASK][0]["doc"]["prompt"] == expected["prompt"]


def test_choices_are_ranked_after_the_prefix(model_folder):
    settings = {"tokenizer": model_folder, "rows": 4, "max_seq_lengths": [1024, 2048]}
    results = evaluate(Scripted(), "synthsets_choice", settings)["results"]
    ranked = set(synthsets.corpora()) - {"cogito_probe_arith", "extremal", "metaothello"}
    assert set(results) == {"synthsets_choice", *(f"synthsets_{name}_choice" for name in ranked)}
    names = ("1024", "2048", "score", "score_floor")
    assert [results[f"{TASK}_choice"][f"{name},none"] for name in names] == [1, 0, 0.5, 1 / 16]
    scores = [results[f"synthsets_{name}_choice"]["score,none"] for name in ranked]
    assert results["synthsets_choice"]["score,none"] == pytest.approx(sum(scores) / len(ranked))


@pytest.mark.parametrize(
    ("opening", "metadata", "reply", "status"),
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
    opening, metadata, reply, status, model_folder
):
    model = Scripted(lambda doc: reply.format(doc["answer"]), opening)
    metadata = metadata | {"tokenizer": model_folder, "rows": 1}
    figures = evaluate(model, TASK, metadata, apply_chat_template=True)["results"][TASK]
    assert [name for name in ("score", "unreadable", "cut_off") if figures[f"{name},none"]] == [
        status
    ]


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

    model = Watched(AutoModelForCausalLM.from_pretrained(model_folder))
    with pytest.raises(ValueError, match=r"would cut the start of .* window of 1,0[02][04]"):
        evaluate(model, task, metadata | {"rows": 1}, apply_chat_template=True, **keywords)


@pytest.mark.parametrize("key", ["max_gen_toks", "max_new_tokens", "max_tokens"])
def test_the_users_room_holds_in_any_spelling(key, model_folder):
    model = Watched(model_folder)
    evaluate(model, TASK, {"rows": 1}, gen_kwargs=f"{key}=300", apply_chat_template=True)
    ((_, taken, total),) = model.seen
    assert total - taken == 300 and 0.95 * WINDOW < total <= WINDOW
    with pytest.raises(ValueError, match=r"a length of 2\d{3} would hold"):
        evaluate(model, TASK, {"rows": 1}, gen_kwargs={key: 2000})


def test_a_group_leaves_out_what_cannot_fit(model_folder, caplog):
    settings = {"tokenizer": model_folder, "rows": 1, "max_n": 20, "max_seq_lengths": [256, 448]}
    results = evaluate(Scripted(lambda doc: doc["answer"]), "synthsets", settings)
    assert TASK not in results["samples"] and f"{TASK} is skipped" in caplog.text
    assert "cogito_probe_props leaves out strict-seq256-fixed" in caplog.text
    assert results["results"]["synthsets"]["score,none"] == 1


@pytest.mark.parametrize(
    ("key", "meant"),
    [("max_seq_lenghts", "max_seq_lengths"), ("lengths", "max_seq_lengths"), ("shot", "shots")],
)
def test_a_misspelt_key_is_refused(key, meant):
    with pytest.raises(ValueError, match=f"unknown key '{key}' .* did you mean '{meant}'"):
        evaluate(Scripted(), TASK, {key: [8192]})


def test_a_users_own_keys_pass():
    check_keys({"task": "mine", "step": 1000, "filter": None})


def test_a_server_is_sent_the_whole_prompt_or_nothing(model_folder):
    pytest.importorskip("tenacity")
    received = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"index": 0, "text": "red"}]}).encode())

    def served(**more):
        address = f"http://127.0.0.1:{server.server_port}/v1/completions"
        arguments = {"model": model_folder, "base_url": address, **more}
        metadata = arguments | {"rows": 1, "max_seq_lengths": [8192]}
        return evaluate("local-completions", TASK, metadata, model_args=arguments)

    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with pytest.raises(ValueError, match=r"window of 2,047\. .* as max_length"):
                served()
            assert received == []
            prompt = served(max_length=8192)["samples"][TASK][0]["doc"]["prompt"]
        finally:
            server.shutdown()
    sent = AutoTokenizer.from_pretrained(model_folder).batch_decode(received[0]["prompt"])
    assert "".join(sent) == prompt and received[0]["max_tokens"] == 64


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
    printed = cli("report", tmp_path / "logs", "--json", "--plot", tmp_path / "ladder.png").stdout
    lines = json.loads(printed)["by_length"]
    assert [(line["length"], line["rows"]) for line in lines] == [(512, 2), (768, 2), (1024, 2)]
    assert all(line["score"] == figures[f"{line['length']},none"] for line in lines)
    assert lines[0]["model"].endswith("repo/step1") and (tmp_path / "ladder.png").stat().st_size
