"""`evaluate` on prompts must pick what a whole pass for each choice picks, for every model."""

import json
import warnings

import pytest
import transformers
from tiny_models import VOCABULARY_SIZE, random_model, trained_tokenizer

import synthsets
from synthsets.evaluation.choice_tokens import ChoiceEncoder
from synthsets.evaluation.language_models import group_by_context

torch = pytest.importorskip("torch")
from synthsets.evaluation import model_passes  # noqa: E402

QWEN3_NEXT = {
    "layer_types": ["linear_attention", "full_attention"],
    "mlp_only_layers": [0, 1],
    "head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "linear_key_head_dim": 4,
    "linear_value_head_dim": 4,
}
MAMBA_2 = {"num_heads": 4, "head_dim": 8, "n_groups": 1, "state_size": 4, "chunk_size": 32}
LONG_ROPE = {
    "original_max_position_embeddings": 32,
    "rope_scaling": {"type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4},
}
DYNAMIC_NTK = {"max_position_embeddings": 32, "rope_scaling": {"type": "dynamic", "factor": 4.0}}
# Each kind has its model type, its settings, and whether it can continue from its cache.
FAMILIES = {
    "Llama": ("llama", {}, True),
    "GPT-2": ("gpt2", {}, True),
    "ALiBi": ("bloom", {}, True),
    "Gemma 2": ("gemma2", {"sliding_window": 16, "head_dim": 8}, True),
    "Mistral": ("mistral", {"sliding_window": 16}, True),
    "Qwen3-Next": ("qwen3_next", QWEN3_NEXT, True),
    "LFM2": ("lfm2", {"layer_types": ["conv", "full_attention"], "block_multiple_of": 8}, True),
    "RWKV": ("rwkv", {}, True),
    "Mamba 2": ("mamba2", MAMBA_2, True),
    "Mamba": ("mamba", {"state_size": 4}, False),
    "LongRoPE": ("phi3", LONG_ROPE, True),
    "dynamic NTK": ("llama", DYNAMIC_NTK, False),
}


def mqar_prompts(**keywords):
    """Return short prompts whose choices have several tokens."""
    keywords = {"style": "completion", "rows": 2, "questions": 3} | keywords
    return synthsets.prompts("zoology_mqar", "L64-N4-V8192", "test", **keywords)


def texts_of(prompts):
    return [
        f"{row['prompt']} {row['prefix']} {choice}" for row in prompts for choice in row["choices"]
    ]


@pytest.fixture(scope="module")
def tokenizer():
    return trained_tokenizer(texts_of(mqar_prompts(rows=20, seed=5)))


def picks_by_whole_passes(model, tokenizer, prompts, start=()):
    """Encode each whole text, and take the one that a pass of its own finds likeliest."""
    picks = []
    for row in prompts:
        scores = []
        for text in texts_of([row]):
            ids = torch.tensor([*start, *tokenizer(text, add_special_tokens=False)["input_ids"]])
            with torch.no_grad():
                model(ids[None, :1])  # This resets dynamic NTK's scale.
                log_probabilities = model(ids[None, :-1]).logits[0].double().log_softmax(-1)
            scores.append(log_probabilities[torch.arange(len(ids) - 1), ids[1:]])
        # Leave out the context, whose score differs between passes under dynamic NTK.
        context = len(start) + len(tokenizer.tokenize(f"{row['prompt']} {row['prefix']}"))
        first = context - 1 if getattr(model.config, "max_position_embeddings", 0) == 32 else 0
        totals = [score[first:].sum() for score in scores]
        picks.append(row["choices"][totals.index(max(totals))])
    return picks


def assert_encoded_as_whole_texts(tokenizer, prompts, start=()):
    for rows in group_by_context(prompts):
        context, questions = ChoiceEncoder(tokenizer)(rows)
        encoded = [context + stem + choice for stem, choices in questions for choice in choices]
        wholes = tokenizer(texts_of(rows), add_special_tokens=False)["input_ids"]
        assert encoded == [(*start, *ids) for ids in wholes]


def record_inputs(model):
    """Return a list that gets the length of each input to the model."""
    lengths = []
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: lengths.append(inputs[0].shape[1])
    )
    return lengths


@pytest.mark.parametrize("family", FAMILIES)
def test_picks_equal_those_of_a_whole_pass_for_each_choice(family, tokenizer):
    model_type, settings, has_usable_cache = FAMILIES[family]
    if int(transformers.__version__.split(".")[0]) < 5 and model_type not in ("llama", "gpt2"):
        pytest.skip("the table of families is that of transformers 5")
    model = random_model(model_type, **settings)
    prompts = mqar_prompts()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report = synthsets.evaluate(model, prompts, tokenizer=tokenizer, beyond_window=True)
    expected = picks_by_whole_passes(model, tokenizer, prompts)
    assert report.rows["read"].tolist() == expected
    assert len(set(expected)) > 1
    assert report.rows["reward"].tolist() == [
        pick == answer for pick, answer in zip(expected, prompts["answer"], strict=True)
    ]
    says_so = any("each choice gets a whole pass" in str(warning.message) for warning in caught)
    assert says_so != has_usable_cache


@pytest.mark.parametrize(
    ("template", "start", "splits_words"),
    [("<s> $A", [0], True), ("$A </s>", [], True), ("<s> $A </s>", [0], True), ("$A", [], False)],
)
@pytest.mark.parametrize("questions", [1, 4])
def test_special_tokens_and_merges_across_the_end_of_the_context(
    template, start, splits_words, questions
):
    prompts = mqar_prompts(rows=8 // questions, questions=questions)
    tokenizer = trained_tokenizer(texts_of(mqar_prompts(rows=20)), template, splits_words)
    if not splits_words:
        contexts = [tokenizer.tokenize(f"{row['prompt']} {row['prefix']}") for row in prompts]
        wholes = [tokenizer.tokenize(texts_of([row])[0]) for row in prompts]
        assert any(a != b[: len(a)] for a, b in zip(contexts, wholes, strict=True))
    model = random_model()
    report = synthsets.evaluate(model, prompts, tokenizer=tokenizer)
    assert report.rows["read"].tolist() == picks_by_whole_passes(model, tokenizer, prompts, start)
    assert_encoded_as_whole_texts(tokenizer, prompts, start)


def test_a_tokenizer_whose_tokens_depend_on_the_distant_start():
    # A run of one letter is merged from its start, so its end depends on its length.
    tokenizer = trained_tokenizer(["a" * 64], splits_words=False)
    row = mqar_prompts()[0] | {"prefix": "a", "choices": ["1", "23", "456"], "answer": "1"}
    for count in range(200, 208):
        rows = [row | {"prompt": "a" * (count + extra)} for extra in (0, 40)]
        assert_encoded_as_whole_texts(tokenizer, rows)


def test_a_context_is_read_once_however_many_packs_its_questions_need(tokenizer, monkeypatch):
    monkeypatch.setattr(model_passes, "MAX_PACKED_TOKENS", 12)
    model = random_model()
    prompts = mqar_prompts(rows=5, questions=4)
    expected = picks_by_whole_passes(model, tokenizer, prompts)
    lengths = record_inputs(model)
    report = synthsets.evaluate(model, prompts, tokenizer=tokenizer, check_causal=False)
    assert report.rows["read"].tolist() == expected
    assert sum(length > 40 for length in lengths) == 5 + 1  # The extra pass checks the shortcut.
    assert sum(1 < length <= 40 for length in lengths) > 2 * 5


def test_the_shortcut_is_checked_again_at_each_length(tokenizer):
    model = random_model(**DYNAMIC_NTK | {"max_position_embeddings": 512})
    short = list(mqar_prompts())
    with warnings.catch_warnings(action="error"):
        synthsets.evaluate(model, short, tokenizer=tokenizer)
    long = [row | {"prompt": "~" * 600 + row["prompt"], "id": f"{row['id']}+"} for row in short[:3]]
    with pytest.warns(UserWarning, match="each choice gets a whole pass"):
        synthsets.evaluate(model, short + long, tokenizer=tokenizer, beyond_window=True)


def test_a_result_does_not_depend_on_the_prompts_before_it(tokenizer):
    rows = [mqar_prompts()[0] | {"choices": ["1", "2"]}]
    longer = rows[0] | {"prompt": "~" * 900 + rows[0]["prompt"], "id": "longer"}
    last_logits = []
    for prompts in (rows, [longer, *rows]):
        model = random_model(**DYNAMIC_NTK)
        outputs = []
        model.lm_head.register_forward_hook(lambda _, __, logits, to=outputs: to.append(logits))
        with warnings.catch_warnings(action="ignore"):
            synthsets.evaluate(model, prompts, tokenizer=tokenizer, beyond_window=True)
        last_logits.append(outputs[-1])
    assert torch.equal(*last_logits)


def test_logits_are_made_only_where_a_choice_needs_them(tokenizer):
    model = random_model()
    prompts = synthsets.prompts(
        "cogito_probe_bits",
        "strict-seq2048-fixed",
        "test",
        tokenizer=tokenizer,
        style="completion",
        rows=1,
        questions=2,
    )
    positions = []
    model.lm_head.register_forward_hook(lambda _, __, logits: positions.append(logits.shape[1]))
    table = synthsets.evaluate(model, prompts, tokenizer=tokenizer).table
    assert table[["length", "rows"]].to_numpy().tolist() == [[2048, 2]]
    assert 0 < max(positions) < 300


@pytest.mark.parametrize("family", ["Llama", "LFM2", "Qwen3-Next", "Mamba"])
def test_rounding_in_bfloat16_is_told_from_a_wrong_shortcut(family, tokenizer):
    if int(transformers.__version__.split(".")[0]) < 5:
        pytest.skip("the table of families is that of transformers 5")
    model_type, settings, _ = FAMILIES[family]
    prompts = mqar_prompts()
    passes = {}
    for dtype in (torch.float32, torch.bfloat16):
        model = random_model(model_type, **settings, initializer_range=0.1).to(dtype)
        passes[dtype] = record_inputs(model)
        with warnings.catch_warnings(action="ignore"):
            synthsets.evaluate(model, prompts, tokenizer=tokenizer)
    assert passes[torch.bfloat16] == passes[torch.float32]


def test_it_serves_a_training_callback_under_autocast(tokenizer):
    model = random_model(
        hidden_size=64,
        num_hidden_layers=4,
        initializer_range=0.1,
        attention_dropout=0.5,
        use_cache=False,
    ).train()
    reports = []
    for step in (1, 2):
        with torch.autocast("cpu", torch.bfloat16), warnings.catch_warnings(action="error"):
            reports.append(
                synthsets.evaluate(model, mqar_prompts(), tokenizer=tokenizer, tags={"step": step})
            )
    assert model.training
    assert not model.lm_head._forward_pre_hooks
    assert reports[0].rows["read"].tolist() == reports[1].rows["read"].tolist()
    table = synthsets.report(reports).table
    assert table[["model", "step"]].to_numpy().tolist() == [["LlamaForCausalLM", s] for s in (1, 2)]


def test_any_container_gives_the_same_rows_and_a_saved_report_keeps_the_picks(tokenizer, tmp_path):
    model = random_model()
    prompts = mqar_prompts()
    expected = synthsets.evaluate(model, prompts, tokenizer=tokenizer)
    assert expected.rows["context"].nunique() == 2
    for rows in (
        prompts.to_dataset(),
        prompts.to_table().to_pandas(),
        list(prompts),
        iter(prompts),
    ):
        assert synthsets.evaluate(model, rows, tokenizer=tokenizer).rows.equals(expected.rows)
    shuffled = synthsets.evaluate(model, prompts.shuffle(0), tokenizer=tokenizer).rows
    assert shuffled.sort_values("id")["read"].tolist() == expected.rows["read"].tolist()
    expected.save(tmp_path / "saved.csv")
    assert synthsets.report(tmp_path / "saved.csv").rows["read"].equals(expected.rows["read"])


def test_a_choice_that_begins_another_does_not_always_win(tokenizer):
    rows = [row | {"choices": ["7", "71"], "answer": "7"} for row in mqar_prompts(rows=4)]
    assert set(synthsets.evaluate(random_model(), rows, tokenizer=tokenizer).rows["read"]) == {
        "7",
        "71",
    }


def test_the_tokenizer_is_the_models_own_by_default(tokenizer, tmp_path):
    model = random_model()
    with pytest.raises(ValueError, match="has no tokenizer; name one with tokenizer="):
        synthsets.evaluate(model, mqar_prompts())
    for model_type in ("llama", "gemma2", "qwen2", "gpt_neox", "gpt2"):
        random_model(model_type).save_pretrained(tmp_path / model_type)
        loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / model_type)
        with pytest.raises(ValueError, match="has no tokenizer that loads; name one"):
            synthsets.evaluate(loaded, mqar_prompts())
    tokenizer.save_pretrained(tmp_path / "gpt2")
    rows = synthsets.evaluate(loaded, mqar_prompts()).rows
    assert set(rows["model"]) == {"gpt2"}
    assert rows["read"].tolist() == picks_by_whole_passes(loaded, tokenizer, mqar_prompts())


def test_models_that_cannot_rank_are_refused(tokenizer):
    t5 = transformers.T5Config(vocab_size=VOCABULARY_SIZE, d_model=8, d_ff=8, num_layers=1)
    refusals = {
        "is an encoder-decoder": transformers.T5ForConditionalGeneration(t5),
        "is not causal": random_model("bert"),
        "has no language-model head": random_model().model,
        "pass a transformers model": lambda ids: ids,
        "pass the model's own tokenizer": random_model(vocab_size=100),
    }
    for message, model in refusals.items():
        with pytest.raises(ValueError, match=message):
            synthsets.evaluate(model, mqar_prompts(), tokenizer=tokenizer)


def test_prompts_that_cannot_be_ranked_are_refused_before_any_work(tokenizer):
    model = random_model(max_position_embeddings=1024)
    lengths = record_inputs(model)
    too_long = synthsets.prompts(
        "cogito_probe_bits", "strict-seq2048-fixed", "test", tokenizer=tokenizer, style="completion"
    )
    refusals = {
        'style="completion"': mqar_prompts(style="chat"),
        "list no choices": [mqar_prompts()[0] | {"choices": []}],
        "no column 'meta'": mqar_prompts().to_dataset().remove_columns("meta"),
        "no rows": mqar_prompts()[:0],
        "2,048 tokens, but the model's stated window is 1,024": [*mqar_prompts(), too_long[0]],
    }
    for message, prompts in refusals.items():
        with pytest.raises(ValueError, match=message):
            synthsets.evaluate(model, prompts, tokenizer=tokenizer)
    assert lengths == []
    with pytest.raises(ValueError, match="a tokenizer is only for prompts"):
        sequences = synthsets.sequences("zoology_mqar", "L64-N4-V8192", "test", rows=1)
        synthsets.evaluate(model, sequences, tokenizer=tokenizer)


def test_a_prompt_is_never_cut_to_the_window(tokenizer):
    model = random_model("gpt2", max_position_embeddings=32)
    with pytest.raises(ValueError, match=r"the prompt test-0/q0 is \d+ tokens, but .* is 32"):
        synthsets.evaluate(model, mqar_prompts(), tokenizer=tokenizer)
    with pytest.raises(RuntimeError, match=r"cannot read \d+ tokens, which is past its window"):
        synthsets.evaluate(model, mqar_prompts(), tokenizer=tokenizer, beyond_window=True)


def test_rows_with_nan_logits_fail_and_the_others_are_kept(tokenizer):
    model = random_model()
    rows = list(mqar_prompts())
    expected = picks_by_whole_passes(model, tokenizer, rows[3:])
    rows[:3] = [row | {"prompt": f"~{row['prompt']}"} for row in rows[:3]]
    with torch.no_grad():
        model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("~")] = torch.nan
    with pytest.warns(UserWarning) as caught:
        report = synthsets.evaluate(model, rows, tokenizer=tokenizer)
    assert {str(warning.message)[:27] for warning in caught} == {"the model's logits hold NaN"}
    assert report.rows["status"].tolist() == ["failed"] * 3 + ["answered"] * 3
    assert report.rows["read"].tolist() == ["", "", "", *expected]
    assert "not measured (failed)" in str(report)


def test_a_model_that_prefers_no_choice_is_tied(tokenizer):
    model = random_model()
    torch.nn.init.zeros_(model.lm_head.weight)
    rows = [row | {"choices": ["1", "2"]} for row in mqar_prompts()]
    assert set(synthsets.evaluate(model, rows, tokenizer=tokenizer).rows["status"]) == {"tied"}


def test_running_out_of_memory_keeps_the_finished_rows(tokenizer):
    def allocate_too_much_for_a_long_input(_, inputs):
        if inputs[0].shape[1] > 500:
            torch.empty(2**60, dtype=torch.uint8)

    model = random_model()
    model.get_input_embeddings().register_forward_pre_hook(allocate_too_much_for_a_long_input)
    rows = list(mqar_prompts())
    rows[3:] = [row | {"prompt": "~" * 500 + row["prompt"]} for row in rows[3:]]
    with pytest.raises(MemoryError, match=r"ran out of memory on a prompt of \d+ tokens") as caught:
        synthsets.evaluate(model, rows, tokenizer=tokenizer)
    finished = caught.value.report.rows
    assert finished["read"].tolist() == picks_by_whole_passes(model, tokenizer, rows[:3])
    assert json.loads(finished["settings"][0]) == {"dtype": "float32", "method": "ranked"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "config"),
    [
        ("cogito_probe_props", "strict-seq768-fixed"),
        ("cogito_text_world", "id-seq1536-count"),  # One of its choices begins another.
        ("zoology_multihop", "N8-H2-V4096"),
    ],
)
def test_with_one_question_it_agrees_with_lm_eval_row_for_row(corpus, config):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager

    with warnings.catch_warnings(action="ignore"):
        texts = synthsets.prompts(corpus, None, "test")[:14]["prompt"]
    tokenizer = trained_tokenizer(texts, "<s> $A")
    model = random_model()
    task = f"synthsets_{corpus}_choice"
    metadata = {"rows": 6, "configs": {corpus: [config]}}
    manager = TaskManager(
        include_path=synthsets.adapters.lm_eval.path(), include_defaults=False, metadata=metadata
    )
    harness_model = HFLM(model, tokenizer=tokenizer)
    samples = lm_eval.simple_evaluate(harness_model, tasks=[task], task_manager=manager)["samples"][
        task
    ]
    expected = []
    for sample in samples:
        scores = [score for score, _ in sample["filtered_resps"]]
        expected.append([sample["doc"]["choices"][scores.index(max(scores))], sample["score"]])
    rows = synthsets.evaluate(
        model, [sample["doc"] for sample in samples], tokenizer=tokenizer
    ).rows
    assert rows[["read", "reward"]].to_numpy().tolist() == expected
    assert len(expected) >= 6
