"""Loading a `transformers` tokenizer."""

from typing import Any

from synthsets.checks import check_path

DEFAULT_TOKENIZER = "HuggingFaceTB/SmolLM3-3B"


def load_tokenizer(tokenizer: Any, **keywords: Any) -> Any:
    """Load a tokenizer from a Hub name or a local folder. Return a tokenizer object unchanged."""
    if hasattr(tokenizer, "apply_chat_template") and hasattr(tokenizer, "get_vocab"):
        return tokenizer
    name = check_path("tokenizer", tokenizer, "a tokenizer, a Hub name or a local folder")
    from transformers import AutoTokenizer

    try:
        loaded = AutoTokenizer.from_pretrained(name, **({"trust_remote_code": False} | keywords))
        # From a model's folder with no tokenizer in it, `transformers` makes an empty one.
        if set(loaded.get_vocab()) <= {*loaded.get_added_vocab(), "▁"}:
            raise ValueError("it has no vocabulary")
    except Exception as error:  # `transformers` and `tokenizers` raise no common type
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"cannot load the tokenizer {name!r}; give a Hub name or a local folder ({cause})"
        ) from error
    return loaded
