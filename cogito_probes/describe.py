"""The text of `synthsets show`: one row, shortened to fit on a screen at any length."""

import textwrap
from collections.abc import Sequence

from synthsets.arrays import Row

WIDTH = 88
INDENT = "  "
MAX_FACT_LINES = 14
MAX_LIST_LINES = 2  # for each of the query and the answer, when they are long


def summarise_filler(filler: str) -> str:
    words = filler.split()
    return f"<{len(words):,} filler words: {' '.join(words[:3])} …>"


def _wrap(text: str, max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=INDENT,
        subsequent_indent=2 * INDENT,
        max_lines=max_lines,
        placeholder=" …",
    )


def pack_lines(sentences: Sequence[str]) -> list[str]:
    """Put as many whole sentences on each line as fit."""
    lines: list[str] = []
    for sentence in sentences:
        if lines and len(f"{INDENT}{lines[-1]} {sentence}") <= WIDTH:
            lines[-1] += " " + sentence
        else:
            lines.append(sentence)
    return lines


def sentences_of(context: str) -> list[str]:
    """Return the facts of a context, each with its dot. The filler is left out."""
    return [sentence.strip() + " ." for sentence in context.split(".")[:-1]]


def describe_row(row: Row, fact_lines: Sequence[str], evidence_name: str) -> str:
    """Return the text. `evidence_name` is the probe's name for the part that is asked about."""
    facts: list[str] = []
    for index, line in enumerate(fact_lines):
        if len(facts) >= MAX_FACT_LINES:
            hidden = " ".join(fact_lines[index:]).count(".")
            facts.append(f"{INDENT}<{hidden:,} more like these>")
            break
        facts += _wrap(line)
    answer = f"A {row['answer']} END"
    ending = _wrap(f"{row['query']} {answer}")
    if len(ending) > 2 * MAX_LIST_LINES:
        ending = _wrap(row["query"], MAX_LIST_LINES) + _wrap(answer, MAX_LIST_LINES)
    filler = row["context"].rpartition(".")[2]
    return "\n".join(
        [
            f"{row['id']}: {row['task']}, {row['n_tokens']:,} tokens",
            *facts,
            INDENT + summarise_filler(filler),
            *ending,
            f"the answer is worth {row['prize_bits']:.1f} bits, "
            f"{row['gap']:,} tokens after {evidence_name}",
        ]
    )
