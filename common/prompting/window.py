"""The rule of every layout: a prompt and its reply fit the window, and only filler gives way."""

MARGIN_OF_ADVICE = 64  # other rows of the config may be a little longer


class PromptsUnavailable(ValueError):
    """Sound settings that this corpus cannot meet. A harness's group goes on without it."""


class EvidenceTooLong(PromptsUnavailable):
    """A prompt that passes its window even with no filler."""


def spare_tokens(name: str, window: int, needed: int, room: int) -> int:
    """What is left for filler, beside a bare prompt of `needed` tokens and the reply's `room`."""
    if needed + room > window:
        enough = -(-(needed + room) // MARGIN_OF_ADVICE) * MARGIN_OF_ADVICE + MARGIN_OF_ADVICE
        raise EvidenceTooLong(
            f"the evidence of {name} cannot fit in {window:,} tokens: with no filler its prompt "
            f"takes {needed:,}, and its reply {room:,}; a length of {enough} would hold them, or "
            "choose fewer shots or a shorter reply"
        )
    return window - room - needed
