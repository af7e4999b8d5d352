"""Each adapter, through the real tool."""

import json
import math

import pytest
from tiny_models import save_tiny_model

import synthsets
from synthsets.adapters.exams import exam_dataset

pytestmark = [pytest.mark.slow, pytest.mark.network]
PROBE, WINDOW = "cogito_probe_bind", 1024


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    pytest.importorskip("torch")
    return save_tiny_model(tmp_path_factory.mktemp("model"), WINDOW)


def test_exams_take_turns_and_never_pool_configs(model_folder):
    ladder = exam_dataset(PROBE, [1024, 2048], rows=2, tokenizer=model_folder)
    assert list(ladder["group"]) == ["1024", "2048"] * 2
    assert ladder[0]["answer"] == ladder[1]["answer"] != ladder[2]["answer"]
    both = exam_dataset(PROBE, [], ["seq1024", "strict-seq1024"], rows=1, tokenizer=model_folder)
    assert list(both["group"]) == ["seq1024_1024", "strict-seq1024_1024"]


@pytest.fixture
def evaluate(model_folder):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager

    class Watched(HFLM):
        """Notes what really reaches the model."""

        seen = []

        def _model_generate(self, context, max_length, **keywords):
            self.seen.append((self.tokenizer.decode(context[0]), max_length))
            return super()._model_generate(context, context.shape[1] + 2, **keywords)

    def evaluate(task, metadata, **keywords):
        manager = TaskManager(
            include_path=synthsets.adapters.lm_eval.path(),
            include_defaults=False,
            metadata={"pretrained": model_folder} | metadata,
        )
        model = Watched(model_folder, device="cpu")
        results = lm_eval.simple_evaluate(
            model, tasks=[task], task_manager=manager, apply_chat_template=True, **keywords
        )
        return results, model.seen

    return evaluate


def test_lm_eval_runs_every_corpus_and_cuts_nothing_at_a_full_window(evaluate):
    results, seen = evaluate("synthsets", {"rows": 2, "max_n": 30})
    assert set(results["samples"]) == {f"synthsets_{name}" for name in synthsets.corpora()}
    for task, samples in results["samples"].items():
        for doc in (sample["doc"] for sample in samples):
            total = next(total for text, total in seen if doc["prompt"] in text)
            assert (0.95 * WINDOW if "cogito" in task else 0) < total <= WINDOW
            floors = [s["doc"]["floor"] for s in samples if s["doc"]["group"] == doc["group"]]
            reported = results["results"][task][f"{doc['group']}_floor,none"]
            assert reported == pytest.approx(sum(floors) / len(floors))
            assert results["results"][task][f"{doc['group']},none"] == 0


def test_lm_eval_scores_each_length_and_passes_options(model_folder):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.api.model import LM
    from lm_eval.tasks import TaskManager

    class ShortSighted(LM):
        loglikelihood = loglikelihood_rolling = None

        def generate_until(self, requests):
            docs = [request.doc for request in requests]
            return [f"The answer is {doc['answer']}." * (doc["group"] == "2048") for doc in docs]

    settings = {"evidence": "removed", "shots": 1, "tokenizer": model_folder, "rows": 3}
    manager = TaskManager(
        include_path=synthsets.adapters.lm_eval.path(),
        include_defaults=False,
        metadata=settings | {"max_seq_lengths": [2048, 4096], "seed": 5},  # a model's seed
    )
    task = f"synthsets_{PROBE}"
    results = lm_eval.simple_evaluate(ShortSighted(), tasks=[task], task_manager=manager)
    assert [results["results"][task][f"{length},none"] for length in (2048, 4096)] == [1, 0]
    expected = synthsets.prompts(PROBE, "strict-seq2048-fixed", "test", **settings)[0]
    assert results["samples"][task][0]["doc"]["prompt"] == expected["prompt"]


@pytest.mark.parametrize(
    ("metadata", "keywords"),
    [
        ({"max_seq_lengths": [2048]}, {}),
        ({}, {"gen_kwargs": {"max_gen_toks": 500}}),
        ({}, {"system_instruction": "Be careful. " * 50}),
    ],
)
def test_lm_eval_refuses_to_let_evidence_be_cut(evaluate, metadata, keywords):
    with pytest.raises(ValueError, match=r"would cut the start of .* window of 1,024"):
        evaluate(f"synthsets_{PROBE}", metadata | {"rows": 1}, **keywords)


def test_inspect_finds_every_corpus_and_reports_floors(model_folder, tmp_path, monkeypatch):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    rows = exam_dataset(PROBE, [1024, 2048], rows=2, tokenizer=model_folder).to_list()
    known, limits = {row["prompt"]: row["answer"] for row in rows[::2]}, set()

    def reply(messages, tools, choice, config):
        limits.add(config.max_tokens)
        output = ModelOutput.from_content("mockllm", f"**{known.get(messages[-1].text)}**")
        output.usage = ModelUsage()  # or the mock downloads a tokenizer to count with
        return output

    def run(corpus, **task_args):
        model = get_model("mockllm/model", custom_outputs=reply, memoize=False)
        (log,) = inspect_ai.eval(
            f"synthsets/{corpus}", model, task_args=task_args, log_dir=str(tmp_path), display="none"
        )
        assert log.status == "success", log.error
        return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}

    scores = run(PROBE, length=["1024", "2048"], rows=2, tokenizer=model_folder)
    assert [scores[name] for name in ("1024", "2048", "reward")] == [1, 0, 0.5]
    assert scores["1024_floor"] == pytest.approx((rows[0]["floor"] + rows[2]["floor"]) / 2)
    assert limits == {json.loads(row["meta"])["reply_tokens"] for row in rows}
    assert run("extremal", rows=1, max_n=20)["reward"] == 0
    assert list(synthsets.adapters.inspect.TASKS) == synthsets.corpora()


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
