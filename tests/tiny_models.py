"""Random models that are small enough for tests, and tokenizers for them."""

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOCABULARY_SIZE = 600


def save_tiny_model(folder, window, words_from=None):
    """Save a model with a context of `window` tokens in the folder, and return the folder's path.

    If `words_from` is a text, a small vocabulary is learnt from it, which makes training quick.
    """
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, set_seed

    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    if words_from:
        tokenizer = tokenizer.train_new_from_iterator([words_from], 1000)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=window,
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def trained_tokenizer(texts, template="$A", splits_words=True):
    """Learn a small tokenizer, with no network. `template` says which special tokens it adds.

    Unless it `splits_words`, its tokens also span spaces and line breaks.
    """
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(False, use_regex=splits_words)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY_SIZE,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        template, special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")


def random_model(model_type="llama", **settings):
    """Return a tiny causal model. Its weights are large, so that it depends on its whole input."""
    from transformers import AutoConfig, AutoModelForCausalLM, set_seed

    set_seed(0)
    defaults = {
        "vocab_size": VOCABULARY_SIZE,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "initializer_range": 0.5,
        "pad_token_id": 1,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    config = AutoConfig.for_model(model_type, **defaults | settings)
    return AutoModelForCausalLM.from_config(config).eval()
