"""A random model small enough for tests, with a real tokenizer and chat template."""

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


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
