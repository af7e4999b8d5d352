"""One row for a person, within a screenful at any length."""

import textwrap
from collections.abc import Sequence

from synthsets.arrays import Row

WIDTH, FACT_LINES, LIST_LINES = 88, 14, 2


def folded(filler: str) -> str:
    words = filler.split()
    return f"<{len(words):,} filler words: {' '.join(words[:3])} …>"


def _wrapped(text: str, lines: int | None = None) -> list[str]:
    indents = {"initial_indent": "  ", "subsequent_indent": "    "}
    return textwrap.wrap(text, WIDTH, max_lines=lines, placeholder=" …", **indents)  # type: ignore[arg-type]


def packed(sentences: Sequence[str]) -> list[str]:
    """As many whole sentences to a line as fit."""
    lines: list[str] = []
    for sentence in sentences:
        if lines and len(lines[-1]) + len(sentence) + 3 <= WIDTH:
            lines[-1] += " " + sentence
        else:
            lines.append(sentence)
    return lines


def sentences_of(facts: str) -> list[str]:
    return [sentence.strip() + " ." for sentence in facts.split(".")[:-1]]


def describe(row: Row, facts: Sequence[str], evidence: str) -> str:
    """`facts` are lines, and `evidence` is what the probe calls the part that is asked about."""
    shown: list[str] = []
    for at, line in enumerate(facts):
        if len(shown) >= FACT_LINES:
            shown.append(f"  <{' '.join(facts[at:]).count('.'):,} more like these>")
            break
        shown += _wrapped(line)
    ending = _wrapped(f"{row['query']} A {row['answer']} END")
    if len(ending) > 2 * LIST_LINES:
        ending = _wrapped(row["query"], LIST_LINES) + _wrapped(f"A {row['answer']} END", LIST_LINES)
    return "\n".join(
        [
            f"{row['id']}: {row['task']}, {row['n_tokens']:,} tokens",
            *shown,
            f"  {folded(row['context'].rpartition('.')[2])}",
            *ending,
            f"the answer is worth {row['prize_bits']:.1f} bits, "
            f"{row['gap']:,} tokens after {evidence}",
        ]
    )
