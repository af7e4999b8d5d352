"""`evaluate` on token sequences."""

import functools
import math
import weakref

import numpy as np
import pytest
from graded_rows import one_line, values

import synthsets
from synthsets import cogito_text_world
from synthsets.kit import Collator
from synthsets.zoology_multihop import parse_query_keys, parse_records


def recall(config="L16-N4-V64", rows=30, **options):
    return synthsets.sequences("zoology_mqar", config, "test", rows=rows, **options)


def bits(length=256, rows=12, **options):
    config = f"strict-seq{length}-fixed"
    return synthsets.sequences("cogito_probe_bits", config, "test", rows=rows, **options)


def remembering(pairs):
    """A model for MQAR that keeps only its first records."""

    def predict(ids):
        matches = ids[:, :, None] == ids[:, None, : 2 * pairs : 2]
        return np.take_along_axis(ids, 2 * matches.argmax(axis=2) + 1, axis=1)

    return predict


def peeking(ids):
    return np.roll(ids, -1, axis=1)


def written(labels, name="a"):
    row = {"corpus": "c", "config": "k", "task": "t", "floor": 0.1, "id": name}
    row |= {"evidence": "present", "options": "{}"}
    return row | {"input_ids": [1] * len(labels), "labels": labels}


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def test_a_row_scores_the_share_of_its_answers_that_are_wholly_right():
    rows = [written([-100, 5, 6, -100, 7, -100, 8]), written([-100, 5, 0], "b")]
    guesses = np.array([[5, 0, 9, 7, 9, 8, 9]] * 2)
    for outputs in (guesses, np.eye(10)[guesses], guesses.tolist()):
        report = synthsets.evaluate(lambda ids, outputs=outputs: outputs, rows)
        figures = values(report.rows, "length", "reward", "token_accuracy")
        assert figures == [[7, 2 / 3, 3 / 4], [3, 1, 1]]


def test_the_loss_is_the_mean_over_the_answer_tokens_and_needs_logits():
    uniform = synthsets.evaluate(lambda ids: np.zeros((*ids.shape, 64)), recall())
    assert uniform.table["loss"].item() == pytest.approx(math.log(64))
    assert "loss" not in str(synthsets.evaluate(remembering(2), recall()))


def test_the_report_moves_with_what_the_model_remembers():
    view = synthsets.mix([recall(f"L64-N{pairs}-V8192", power=1) for pairs in (16, 4, 8)])
    report = synthsets.evaluate(remembering(4), view, batch_size=7)
    assert values(report.table, "config", "rows", "score", "floor") == [
        [f"L64-N{pairs}-V8192", 30, 4 / pairs, 1 / pairs] for pairs in (4, 8, 16)
    ]
    assert "predict zoology_mqar L64-N8-V8192 recall 64 30 0.500" in one_line(report)
    assert "Effective" not in str(report) and "unreadable" not in str(report)


@pytest.mark.filterwarnings("ignore:.*L8-N2-V8")
def test_the_shards_of_ranks_add_up_even_where_rows_have_equal_tokens():
    view = recall("L8-N2-V8", rows=3000)
    shards = [synthsets.evaluate(remembering(1), view.shard(4, rank)) for rank in range(4)]
    report = synthsets.report(shards)
    assert values(report.table, "rows", "runs") == [[3000, 1]]
    assert str(report) == str(synthsets.evaluate(remembering(1), view))


def test_seeds_share_a_line_and_other_tags_do_not():
    def run(pairs, **tags):
        return synthsets.evaluate(remembering(pairs), recall(), model="a", tags=tags)

    runs = [run(2, width=8, seed=0), run(4, width=np.int64(8), seed=1), run(1, width=16, seed=0)]
    assert values(synthsets.report(runs).table, "model", "width", "rows", "runs", "score") == [
        ["a", 8, 30, 2, 0.75],
        ["a", 16, 30, 1, 0.25],
    ]


@pytest.mark.parametrize("container", ["view", "dataset", "table"])
def test_any_container_keeps_options_splits_and_the_control_apart(container):
    def evaluate(views):
        view = synthsets.concatenate(views)
        rows = {"view": lambda: view, "dataset": view.to_dataset, "table": view.to_table}
        # This oracle knows the labels, and answers wherever the evidence is there.
        labels = Collator()(view)["labels"] * (np.array(view["evidence"]) == "present")[:, None]
        return synthsets.evaluate(lambda ids: peeking(labels), rows[container](), batch_size=99)

    report = evaluate([bits(), bits(evidence="removed")])
    assert values(report.table, "rows", "score", "control", "measured") == [[12, 1, 0, True]]
    train = synthsets.sequences("zoology_mqar", "L16-N4-V64", "train", rows=30)
    lines = evaluate([recall(), recall(filler="zero"), train]).table
    assert sorted(values(lines, "split", "filler", "rows")) == [
        ["test", "random", 30],
        ["test", "zero", 30],
        ["train", "random", 30],
    ]


def test_multihop_is_reported_by_hop():
    def one_lookup(ids):
        outputs, middle = np.zeros_like(ids), 5 * 8 + 4
        for row, tokens in enumerate(ids):
            links = dict(parse_records(tokens[:middle]).tolist())
            outputs[row, middle + 3 :: 3][:8] = [
                links[key] for key in parse_query_keys(tokens[middle:])
            ]
        return outputs

    view = synthsets.sequences("zoology_multihop", "N8-H2-V4096", "test", rows=20)
    report = synthsets.evaluate(one_lookup, view.to_dataset())
    assert values(report.table, "task", "rows", "runs", "score", "floor") == [
        ["hop1", 20, 1, 1, 0.25],
        ["hop2", 20, 1, 0, 0.25],
    ]
    assert "pooled" not in str(report)


def test_a_model_that_reads_the_answer_is_refused_by_every_route():
    with pytest.raises(ValueError, match="not causal, so it sees the answer"):
        synthsets.evaluate(peeking, synthsets.concatenate([recall(rows=64), bits()]))
    rows = synthsets.view("cogito_text_world", "id-seq256-lookup", "test", rows=8)
    with pytest.raises(ValueError, match="not causal"):
        cogito_text_world.score(rows, peeking)


def test_a_model_that_reads_ahead_only_at_long_lengths_is_refused():
    view = synthsets.concatenate([bits(256), bits(1024)])
    with pytest.raises(ValueError, match="not causal"):
        synthsets.evaluate(lambda ids: peeking(ids) * (ids.shape[1] > 256), view, batch_size=12)


def test_without_the_check_the_control_still_shows_a_model_that_reads_the_answer():
    views = [bits(256), bits(512), bits(256, evidence="removed")]
    report = synthsets.evaluate(
        peeking, synthsets.concatenate(views), check_causal=False, batch_size=12
    )
    assert values(report.table, "score", "measured", "cause") == [[1, False, "leak"]] * 2
    assert report.effective_length == {"cogito_probe_bits": None}


def test_the_check_costs_one_batch_and_only_where_the_answer_is_in_the_input():
    def calls(view):
        shapes = []
        synthsets.evaluate(lambda ids: shapes.append(ids.shape) or ids, view, batch_size=6)
        return len(shapes)

    assert (calls(bits(rows=30)), calls(recall(rows=30))) == (6, 5)


def test_a_random_guesser_is_told_how_to_skip_the_check():
    rng = np.random.default_rng(0)
    with pytest.raises(
        ValueError, match=r"different outputs for the same input.*check_causal=False"
    ):
        synthsets.evaluate(lambda ids: rng.integers(900, size=ids.shape), bits())


@pytest.mark.parametrize("is_bidirectional", [False, True])
def test_a_bidirectional_lstm_is_refused_before_it_has_learned_anything(is_bidirectional, torch):
    class Lstm(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = torch.nn.Embedding(1024, 8)
            self.lstm = torch.nn.LSTM(8, 8, batch_first=True, bidirectional=is_bidirectional)
            self.head = torch.nn.Linear(16 if is_bidirectional else 8, 1024)

        def forward(self, ids):
            return self.head(self.lstm(self.embedding(ids))[0])

    if is_bidirectional:
        with pytest.raises(ValueError, match="not causal"):
            synthsets.evaluate(Lstm(), bits())
    else:
        assert values(synthsets.evaluate(Lstm(), bits()).table, "model", "score") == [["Lstm", 0]]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("family", ["llama", "mixtral", "mamba2"])
def test_causal_models_pass_the_check(family, dtype, torch):
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 32}
    if family == "mamba2":
        sizes = {"num_heads": 4, "head_dim": 16, "n_groups": 1, "state_size": 8, "chunk_size": 32}
    config = AutoConfig.for_model(
        family, vocab_size=1024, hidden_size=32, num_hidden_layers=2, **sizes
    )
    model = AutoModelForCausalLM.from_config(config).to(getattr(torch, dtype))
    assert synthsets.evaluate(model, bits()).table["measured"].item()


@pytest.mark.parametrize("wrapper", ["module", "lambda", "method", "partial"])
def test_a_module_runs_in_eval_mode_and_gets_its_modes_back(wrapper, torch):
    model = torch.nn.Sequential(torch.nn.Embedding(64, 64), torch.nn.Dropout(0.5), torch.nn.Tanh())
    expected = synthsets.evaluate(model.eval(), recall()).table["loss"].item()
    model.train()[2].eval()
    predict = {
        "module": model,
        "lambda": lambda ids: model(ids),
        "method": model.forward,
        "partial": functools.partial(torch.nn.Sequential.forward, model),
    }[wrapper]
    report = synthsets.evaluate(predict, recall(), return_tensors="pt")
    assert report.table["loss"].item() == expected
    assert [part.training for part in model.modules()] == [True, True, True, False]
    with pytest.raises(IndexError):
        synthsets.evaluate(predict, bits(), return_tensors="pt")  # Its ids are past 64.
    assert model.training


def test_a_transformers_model_is_scored_as_its_own_loss_aligns(torch):
    from transformers import GPT2Config, GPT2LMHeadModel

    view = recall(rows=2)
    config = GPT2Config(vocab_size=view.vocab_size, n_positions=16, n_embd=32, n_layer=1, n_head=1)
    model, batch = GPT2LMHeadModel(config).eval(), Collator("pt")(view)
    (line,) = synthsets.evaluate(model, view).table.to_dict("records")
    assert line["score"] < 0.5 and line["loss"] == pytest.approx(model(**batch).loss.item())
    assert line["model"] == "GPT2LMHeadModel"
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):  # It learns these two rows by heart.
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.name_or_path = "/home/me/run-7"
    report = synthsets.evaluate(model.bfloat16(), view.to_dataset())
    assert values(report.table, "model", "score") == [["run-7", 1]]


def test_no_more_than_one_batch_of_logits_is_held():
    earlier = []

    def predict(ids):
        assert all(reference() is None for reference in earlier) and len(ids) <= 4
        logits = np.zeros((*ids.shape, 64))
        earlier.append(weakref.ref(logits))
        return logits

    synthsets.evaluate(predict, recall(), batch_size=4)
    assert len(earlier) == 8


def test_a_model_that_has_diverged_is_not_measured():
    report = synthsets.evaluate(lambda ids: np.full((*ids.shape, 1024), np.nan), bits())
    assert report.table["cause"].tolist() == ["failed"] and "logits held NaN" in str(report)


@pytest.mark.parametrize(
    ("predict", "rows", "message"),
    [
        (lambda ids: ids[:, :-1], recall, r"shape \(30, 16\).* not \(30, 15\)"),
        (lambda ids: np.zeros((*ids.shape, 32)), recall, "32 logits .* vocab_size"),
        (lambda ids: ids + 0.5, recall, "must hold integers"),
        (None, recall, "predict must be a function"),
        (peeking, lambda: recall()[:0], "nothing to measure"),
        (peeking, lambda: [written([-100, -100])], "no labels"),
        (peeking, lambda: synthsets.view("zoology_mqar", None, "test"), "what synthsets.sequences"),
        (peeking, lambda: recall().to_table().drop_columns("evidence"), "no column 'evidence'"),
    ],
)
def test_bad_input(predict, rows, message):
    with pytest.raises(ValueError, match=message):
        synthsets.evaluate(predict, rows())


@pytest.mark.parametrize(
    ("tags", "message"),
    [({"length": 64}, "own column 'length'"), ({1: 2}, "must be a string"), (["a"], "a dict")],
)
def test_bad_tags_are_refused_before_the_model_runs(tags, message):
    with pytest.raises(ValueError, match=message):
        synthsets.evaluate(lambda ids: 1 / 0, recall(), tags=tags)
