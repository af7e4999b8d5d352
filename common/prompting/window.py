"""Fitting a prompt and its reply in a context window. We remove filler, and never evidence."""

# An error suggests a multiple of this, with one to spare.
SUGGESTED_LENGTH_STEP = 64


class PromptsUnavailable(ValueError):
    """The settings are valid, but this corpus cannot meet them. A group of tasks skips it."""


class EvidenceTooLong(PromptsUnavailable):
    """A prompt is too long for its window, even with no filler."""


def remedy_for(needed: int) -> str:
    """Say what to do about prompts that take, with their replies, up to `needed` tokens."""
    steps = -(-needed // SUGGESTED_LENGTH_STEP)  # rounded up
    suggested = (steps + 1) * SUGGESTED_LENGTH_STEP
    return (
        f"a length of {suggested} would hold them, so choose that length, or lower "
        "`shots` or `reply_tokens` if you set them"
    )


def spare_tokens(name: str, window: int, unpadded_tokens: int, reply_budget: int) -> int:
    """Return the tokens left for filler in the prompt called `name`, or raise `EvidenceTooLong`."""
    needed = unpadded_tokens + reply_budget
    if needed > window:
        raise EvidenceTooLong(
            f"the evidence of {name} cannot fit in {window:,} tokens: with no filler its prompt "
            f"takes {unpadded_tokens:,}, and its reply {reply_budget:,}; {remedy_for(needed)}"
        )
    return window - needed
