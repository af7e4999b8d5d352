"""Loading a model's tokenizer, counting tokens in it, and finding its single-token words."""
