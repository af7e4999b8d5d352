"""What the four probes share: streams, tokenizers, columns, scores, pictures and `show`."""

import json
import shutil
from importlib.resources import files
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pytest
from support import python, rows_digest
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import synthsets
from synthsets._core import templates
from synthsets._core.registry import builder_class
from synthsets.probes import Collator, answer_positions, plot_lengths, score
from synthsets.probes.generating import render
from synthsets.probes.generating.tokens import Lexicon
from synthsets.probes.generating.words import NAMED
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

GPT2 = "openai-community/gpt2"
PROBES = [f"cogito_probe_{family}" for family in ("arith", "bits", "bind", "props")]
ARITH, BITS, BIND, PROPS = PROBES
SYMBOLS = tuple(
    dict.fromkeys(s for name in PROBES for s in builder_class(name).recipe().config.LEXICON.symbols)
)
every_probe = pytest.mark.parametrize("corpus", PROBES)


def made(corpus, config, count, **options):
    return synthsets.generate(corpus, config, "test", range(count), **options)


def gold(table):
    return [row["input_ids"][1:][answer_positions(row)] for row in table.to_pylist()]


@pytest.mark.network
@pytest.mark.slow
def test_the_shipped_table_is_what_the_real_tokenizer_gives():
    shipped = json.loads(files("synthsets.probes.generating").joinpath("smollm3.json").read_text())
    symbols = tuple(shipped["symbols"].split()[::2])
    assert set(symbols) == set(SYMBOLS)
    assert Lexicon(symbols, NAMED).read(DEFAULT_TOKENIZER).to_record() == shipped


@pytest.mark.slow
def test_the_siblings_need_no_network_and_no_transformers():
    code = """
import sys, synthsets
for corpus in sys.argv[1:]:
    synthsets.validate(corpus, "strict", synthsets.generate(corpus, "strict", "test", [0]))
print("transformers" in sys.modules)
"""
    assert python(code, *PROBES[1:], env={"HF_HUB_OFFLINE": 1}).split() == ["False"]


def marked_tokenizer(marks_all_text, count=700):
    """Laid out like Llama 2's. `transformers` 4 marks the start of any text, even a space."""
    words = [
        *islice(map("".join, product("bcdfglmnps", "aeiou", "bdgklmnprstvxz")), count),
        *SYMBOLS,
    ]
    tokens = [
        "<unk>",
        "<s>",
        "▁",
        *sorted(set("".join(words))),
        *(f"▁{w}" for w in words if len(w) > 1),
    ]
    backend = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=0))
    if marks_all_text:
        backend.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Metaspace()
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", unk_token="<unk>")


@pytest.mark.parametrize(
    ("corpus", "digest"), [(ARITH, "2ca2781704b335f3"), (BIND, "0088b5ccb7c3ade8")]
)
def test_llama_2s_layout_gives_the_same_rows_however_it_is_loaded(corpus, digest):
    older, newer = marked_tokenizer(True), marked_tokenizer(False)
    assert (older.tokenize(" bab"), newer.tokenize(" bab")) == (["▁", "▁bab"], ["▁bab"])
    for tokenizer in (older, newer):
        rows = made(corpus, "seq256", 5, tokenizer=tokenizer)
        synthsets.validate(corpus, "seq256", rows, tokenizer=tokenizer)
        assert rows_digest(rows) == digest


def test_a_tokenizer_with_too_few_words_is_refused_before_any_work(tmp_path):
    tokenizer = marked_tokenizer(False)
    assert len(made(BITS, "strict-seq8192", 1, tokenizer=tokenizer)) == 1
    with pytest.raises(ValueError, match=r"usable single-token words, and this config needs 1,328"):
        synthsets.build(BITS, "strict-seq65536", out=tmp_path / "out", tokenizer=tokenizer)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("corpus", "config"), [(ARITH, "seq256"), (BIND, "strict-seq8192")])
def test_an_object_a_folder_and_a_record_are_one_tokenizer(corpus, config, tmp_path):
    tokenizer, probe = marked_tokenizer(False), builder_class(corpus)
    tokenizer.save_pretrained(tmp_path / "mine")
    local, held = (
        probe.recipe(config, tokenizer=t, seed=3) for t in (tmp_path / "mine", tokenizer)
    )
    rows, fingerprint = local.table("test", range(3)), local.fingerprint("test")
    recorded = json.dumps(local.recorded_options("test"))
    assert recorded == json.dumps(held.recorded_options("test"))
    assert str(tmp_path) not in recorded
    assert len(recorded) < (1000 if corpus == ARITH else 6000)
    shutil.rmtree(tmp_path / "mine")
    elsewhere = probe.recipe(config, **json.loads(recorded))
    elsewhere.validate(rows)
    for builder in (held, elsewhere):
        assert builder.table("test", range(3)).equals(rows)
        assert builder.fingerprint("test") == fingerprint
    assert json.dumps(elsewhere.recorded_options("test")) == recorded
    with pytest.raises(ValueError, match="only the words of the seed 3"):
        probe.recipe(config, **json.loads(recorded) | {"seed": 4})
    record = json.loads(recorded)["tokenizer"]
    for name, wrong in (("words", 7), ("size", None), ("symbols", ""), ("bos", -1)):
        with pytest.raises(ValueError, match="recorded token"):
            probe.recipe(config, seed=3, tokenizer=record | {name: wrong})


@pytest.mark.network
def test_a_hub_tokenizer_as_an_object_loads_its_rows(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    loaded = synthsets.load(
        PROPS, "seq256", split="test[:2]", cache_dir=tmp_path, tokenizer=tokenizer
    )
    assert list(loaded) == made(PROPS, "seq256", 2, tokenizer=GPT2).to_pylist()
    assert builder_class(PROPS).recipe(tokenizer=GPT2).recorded_options("test")["tokenizer"] == GPT2


@every_probe
def test_only_the_selected_columns_are_made(corpus, monkeypatch):
    view = synthsets.view(corpus, "default", "test", rows=1)[:6]
    whole = view.to_table()
    for name in whole.column_names:
        assert view.select_columns([name]).to_table().equals(whole.select([name]))
    monkeypatch.setattr(render, "_write_text", None)
    monkeypatch.setattr(templates, "_fill", None)
    tokens = ["input_ids", "labels", "attention_mask", "answer_start"]
    assert view.select_columns(tokens).to_table().equals(whole.select(tokens))


def test_the_collator_takes_rows_and_columns():
    table = pa.concat_tables([made(BIND, "seq256", 1), made(BIND, "seq300", 1)])
    short, long = table.to_pylist()
    for rows in ([short, long], table, table.to_pydict(), table.to_pandas()):
        batch = Collator(pad_token_id=7)(rows)
        assert batch["input_ids"].tolist() == [short["input_ids"] + [7] * 44, long["input_ids"]]
        assert batch["labels"].tolist() == [short["labels"] + [-100] * 44, long["labels"]]
        assert batch["attention_mask"].tolist() == [[1] * 256 + [0] * 44, [1] * 300]


def everything(lengths=(256,), count=12):
    return pa.concat_tables(
        made(corpus, f"{strict}seq{length}-fixed", count, evidence=evidence)
        for corpus, strict, length in product(PROBES, ("", "strict-"), lengths)
        for evidence in ("present", "removed")
    )


def test_scores_never_pool_unlike_rows():
    table = everything()
    # Right with the evidence, and wrong without.
    guesses = [np.multiply(ids, at // 12 % 2 == 0) for at, ids in enumerate(gold(table))]
    assert score(table, predicted_ids=guesses, by=["id"]).rows.tolist() == [1] * len(table)
    scores = score(table, predicted_ids=guesses, by=[])
    assert scores.exact_match.tolist() == (scores.evidence == "present").tolist()
    assert set(scores.groupby(["family", "strict", "evidence"]).rows.sum()) == {12}
    matches = scores[(scores.task == "match") & (scores.evidence == "present")]
    assert matches.floor.tolist() == pytest.approx([1, 0.45], abs=0.02)
    assert set(scores.task[scores.no_links_bits.notna()]) == {"hop_friend_place"}
    assert set(scores.family[scores.bag_accuracy.isna()]) == {"arith"}
    twins = scores[(scores.evidence == "removed") & (scores.family != "arith")]
    assert twins.bag_accuracy.tolist() == twins.blind_accuracy.tolist()
    assert set(score(table.drop_columns("input_ids"), predicted_ids=guesses).evidence) == {
        "unknown"
    }
    assert synthsets.metrics(scores)


@pytest.mark.network
@pytest.mark.parametrize("corpus", [ARITH, BIND])
def test_a_twin_is_seen_behind_a_bos(corpus):
    for evidence in ("present", "removed"):
        table = made(corpus, "seq256", 40, evidence=evidence, tokenizer=GPT2)
        assert set(score(table, predicted_ids=gold(table)).evidence) == {evidence}


def test_scores_take_what_a_training_loop_holds():
    torch = pytest.importorskip("torch")
    view = synthsets.view(BITS, "seq256-fixed", "test", rows=3)
    table, (batch,) = view.to_table(), torch.utils.data.DataLoader(view, batch_size=3)
    ids = torch.tensor(gold(table))
    logits = 12 * torch.nn.functional.one_hot(ids, 16_000).float().requires_grad_()
    log_probs = logits.log_softmax(-1).bfloat16()
    expected = score(table, log_probs=log_probs.detach().float().numpy())
    assert 38 < expected.recovered_bits[0] < 40
    for rows in (view, batch, table.to_pandas(), iter(view), view[[0, 1, 2]]):
        assert score(rows, log_probs=log_probs).equals(expected)
    assert score(table, log_probs=list(log_probs), predicted_ids=ids).equals(expected)
    assert answer_positions({name: column[0] for name, column in batch.items()}) == slice(246, 254)
    for rows in (batch, table, table.to_pylist()):
        with pytest.raises(ValueError, match="takes one row"):
            answer_positions(rows)
    with pytest.raises(ValueError, match="predicted_ids must hold numbers"):
        score(table, predicted_ids=table["answer"])
    with pytest.raises(ValueError, match="neither cut nor shifted"):
        score(batch | {"labels": batch["labels"][:, 1:]}, predicted_ids=ids)


def test_one_plot_shows_every_probe():
    table = everything((256, 1024), 8)
    scores = score(table, predicted_ids=gold(table))
    figure = plot_lengths(scores[scores.evidence == "present"], "token_accuracy")
    panels = {ax.get_title(): ax for ax in figure.axes}
    assert {title.partition(":")[0] for title in panels} == {"arith", "bits", "bind", "props"}
    hop = [line.get_ydata()[0] for line in panels["bind: hop_friend_place"].lines[:4]]
    assert hop == pytest.approx([1, 0.035, 0.340, 0.449], abs=5e-4)
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == [
        "fixed, default",
        "fixed, strict",
        "blind floor",
        "bag floor",
        "no links floor",
    ]
    with pytest.raises(ValueError, match="give `score` the log_probs"):
        plot_lengths(scores, "recovered_bits")


@every_probe
@pytest.mark.parametrize("evidence", ["present", "removed"])
def test_show_is_a_screenful(corpus, evidence):
    for config in ("seq256", "strict-seq131072-scaled"):
        builder = builder_class(corpus).recipe(config, evidence=evidence)
        (row,) = builder.table("test", [0]).to_pylist()
        lines = builder.describe(row).splitlines()
        assert len(lines) <= 24
        assert max(map(len, lines)) <= 88
        assert row["query"][:30] in "\n".join(lines)
