"""The probes' `tokenizer` option."""

import json
import shutil
from importlib.resources import files
from itertools import islice, product

import pytest
from probe_helpers import FAMILIES, GPT2, WORD_FAMILIES, first_rows, make_builder
from support import python, rows_digest
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import synthsets
from synthsets.probes.generating.tokens import Lexicon
from synthsets.probes.generating.words import NAMED
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER


def symbols_of_all_probes():
    symbols = []
    for family in FAMILIES:
        symbols += make_builder(family).config.LEXICON.symbols
    return list(dict.fromkeys(symbols))


def llama_2_like_tokenizer(marks_all_text=False):
    """Return a small tokenizer that marks the start of a word with "▁", as Llama 2's does.

    With `marks_all_text` it marks the start of any text, even a space, as in `transformers` 4.
    """
    syllables = map("".join, product("bcdfglmnps", "aeiou", "bdgklmnprstvxz"))
    words = [*islice(syllables, 700), *symbols_of_all_probes()]
    characters = sorted(set("".join(words)))
    marked_words = [f"▁{word}" for word in words if len(word) > 1]
    tokens = ["<unk>", "<s>", "▁", *characters, *marked_words]
    backend = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=0))
    if marks_all_text:
        backend.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Metaspace()
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", unk_token="<unk>")


@pytest.mark.network
@pytest.mark.slow
def test_the_shipped_table_is_what_the_real_tokenizer_gives():
    shipped = json.loads(files("synthsets.probes.generating").joinpath("smollm3.json").read_text())
    symbols = tuple(shipped["symbols"].split()[::2])
    assert set(symbols) == set(symbols_of_all_probes())
    assert Lexicon(symbols, NAMED).read(DEFAULT_TOKENIZER).to_record() == shipped


@pytest.mark.slow
def test_the_word_probes_need_no_network_and_no_transformers():
    code = """
import sys, synthsets
for family in sys.argv[1:]:
    corpus = f"cogito_probe_{family}"
    synthsets.validate(corpus, "strict", synthsets.generate(corpus, "strict", "test", [0]))
print("transformers" in sys.modules)
"""
    assert python(code, *WORD_FAMILIES, env={"HF_HUB_OFFLINE": 1}).split() == ["False"]


@pytest.mark.parametrize(
    ("family", "digest"), [("arith", "2ca2781704b335f3"), ("bind", "0088b5ccb7c3ade8")]
)
def test_llama_2s_layout_gives_the_same_rows_however_it_is_loaded(family, digest):
    older = llama_2_like_tokenizer(marks_all_text=True)
    newer = llama_2_like_tokenizer(marks_all_text=False)
    assert older.tokenize(" bab") == ["▁", "▁bab"]
    assert newer.tokenize(" bab") == ["▁bab"]
    for tokenizer in (older, newer):
        rows = first_rows(family, "seq256", 5, tokenizer=tokenizer)
        synthsets.validate(f"cogito_probe_{family}", "seq256", rows, tokenizer=tokenizer)
        assert rows_digest(rows) == digest


def test_a_tokenizer_with_too_few_words_is_refused_before_any_work(tmp_path):
    tokenizer = llama_2_like_tokenizer()
    out = tmp_path / "out"
    assert len(first_rows("bits", "strict-seq8192", 1, tokenizer=tokenizer)) == 1
    with pytest.raises(ValueError, match=r"usable single-token words, and this config needs 1,328"):
        synthsets.build("cogito_probe_bits", "strict-seq65536", out=out, tokenizer=tokenizer)
    assert not out.exists()


@pytest.mark.parametrize(
    ("family", "config", "max_record_length"),
    [("arith", "seq256", 1000), ("bind", "strict-seq8192", 6000)],
)
def test_an_object_a_folder_and_a_record_give_the_same_rows(
    family, config, max_record_length, tmp_path
):
    tokenizer = llama_2_like_tokenizer()
    tokenizer.save_pretrained(tmp_path / "mine")
    from_folder = make_builder(family, config, tokenizer=tmp_path / "mine", seed=3)
    from_object = make_builder(family, config, tokenizer=tokenizer, seed=3)
    rows = from_folder.table("test", range(3))
    fingerprint = from_folder.fingerprint("test")
    recorded = json.dumps(from_folder.recorded_options("test"))
    assert str(tmp_path) not in recorded
    assert len(recorded) < max_record_length

    shutil.rmtree(tmp_path / "mine")
    options = json.loads(recorded)
    from_record = make_builder(family, config, **options)
    from_record.validate(rows)
    for builder in (from_object, from_record):
        assert builder.table("test", range(3)).equals(rows)
        assert builder.fingerprint("test") == fingerprint
        assert json.dumps(builder.recorded_options("test")) == recorded

    with pytest.raises(ValueError, match="only the words of the seed 3"):
        make_builder(family, config, **(options | {"seed": 4}))
    for damage in ({"words": 7}, {"size": None}, {"symbols": ""}, {"bos": -1}):
        with pytest.raises(ValueError, match="recorded token"):
            make_builder(family, config, seed=3, tokenizer=options["tokenizer"] | damage)


@pytest.mark.network
def test_a_hub_tokenizer_gives_the_same_rows_as_an_object_and_by_name(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    loaded = synthsets.load(
        "cogito_probe_props", "seq256", split="test[:2]", cache_dir=tmp_path, tokenizer=tokenizer
    )
    assert list(loaded) == first_rows("props", "seq256", 2, tokenizer=GPT2).to_pylist()
    assert make_builder("props", tokenizer=GPT2).recorded_options("test")["tokenizer"] == GPT2
