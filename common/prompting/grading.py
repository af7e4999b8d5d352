"""`synthsets.reward`: one scorer for every corpus's prompts."""

import json
from typing import Any

from synthsets.arrays import Row, require_columns
from synthsets.prompting.lists import reply_text, without_echo, without_thinking
from synthsets.prompting.protocol import prompting_class


def reward(reply: Any, row: Row) -> float:
    """From 0 to 1, for a reply to one row of `prompts`. Any right answer earns 1.

    `reply` is text as a model wrote it, a message, or a list of messages. Thinking blocks and
    echoes of the prompt are ignored. A reply that cannot be read earns 0, and never raises.
    """
    require_columns(row, ["corpus", "prompt", "answer", "meta"])
    corpus, prompt = prompting_class(row["corpus"]), reply_text(row["prompt"], role="user")
    text = without_echo(without_thinking(reply_text(reply)), prompt, row["answer"])
    return float(corpus.grade(text, json.loads(row["meta"])["grading"])) if text.strip() else 0.0
