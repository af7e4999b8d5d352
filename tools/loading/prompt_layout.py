"""The text of a prompt: instructions, solved examples, facts spread through filler, a question."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle, islice
from typing import Any, TypeAlias

from synthsets.arrays import Array
from synthsets.builder import Split
from synthsets.loading.row_options import row_options
from synthsets.prompting.filler import Filler, draw_filler, phrase_tokens
from synthsets.prompting.protocol import Item
from synthsets.prompting.window import PromptsUnavailable, spare_tokens
from synthsets.seeds import derive
from synthsets.tokenizers.counting import DefaultCounter, TokenCounter

# A prompt's version is "<LAYOUT_VERSION>.<the corpus's PROMPT_VERSION>".
LAYOUT_VERSION = "2"
CLOSING_LINES = {
    # There is no placeholder between the tags, because small models copy it as their answer.
    "chat": "Answer the question, and put the answer inside <answer></answer> tags.",
    "completion": "Answer:",
}
# Chat models restate the question before they answer, even when they are told not to.
PROSE_TOKENS = 48
# Counting word by word can give a few tokens fewer than encoding the whole text.
ESTIMATE_MARGIN = 4

# The questions about one row of a corpus. Their prompts are the same up to "Question:".
Context: TypeAlias = list[Item]


def refuse_removed_version(version: object) -> None:
    """Raise `ValueError`, with the remedy, for version 1 of the prompts."""
    if str(version).partition(".")[0] == "1":
        raise ValueError(
            f"version {version} of the prompts was removed, because its floors were too low; use "
            "version 2, or install synthsets 0.3.0 (commit f718f7d) to make or grade those prompts"
        )


@lru_cache(maxsize=16)
def _fixed_costs(counter: TokenCounter) -> tuple[Array, int]:
    """Count the tokens of each filler phrase, and of the empty chat template."""
    return phrase_tokens(counter.estimate), counter.prompt("")


def _depths(item: Item) -> Sequence[float]:
    """Return where each fact goes in the text, from 0 to 1.

    Unless the item says otherwise, the facts are evenly spaced. The first one's position differs
    between rows, but is the same for one row at every length.
    """
    if item.depths:
        return item.depths
    row_id = item.id if len(item.facts) == 1 else ""
    start = derive(item.question, row_id) % 1000 / 1000
    return [(position + start) / len(item.facts) for position in range(len(item.facts))]


def _check_context(corpus: str, items: Context, count: int) -> None:
    """Refuse items that cannot share a text, because a prompt shows only the first one's."""
    if not 1 <= len(items) <= count:
        raise ValueError(f"{corpus} must give 1 to {count} questions for a row, not {len(items)}")
    first = items[0]
    if len({item.question for item in items}) < len(items):
        raise ValueError(f"{corpus} repeats a question about {first.id}")
    for name in ("id", "instructions", "facts", "window", "depths"):
        if any(getattr(item, name) != getattr(first, name) for item in items):
            raise ValueError(f"the questions of {corpus} about {first.id} differ in their {name}")


def _joined_facts(item: Item) -> str:
    separator = " " if item.window else "\n"
    return separator.join(fact for fact in item.facts if fact)


class PromptLayout:
    """Turns the items of one split into prompts. A released version never changes its text."""

    def __init__(
        self, rows: Split, shots: int, reply_tokens: int | None, style: str, questions: int
    ) -> None:
        self.builder: Any = rows.builder
        self.split = rows.split
        self.options = row_options(rows) | {"questions": questions}
        self.questions = questions
        self.shots = shots
        self.reply_tokens = reply_tokens
        self.style = style
        self.counter: TokenCounter = DefaultCounter()
        # One extra example replaces any that happens to equal the question.
        self.examples: list[Item] = self.builder.make_shots(self.split, shots + 1) if shots else []

    @property
    def version(self) -> str:
        return f"{LAYOUT_VERSION}.{self.builder.PROMPT_VERSION}"

    def contexts(self, indices: Array) -> list[Context]:
        """Return the questions about each of these rows of the corpus."""
        if self.questions == 1:
            return [[item] for item in self.builder.make_items(self.split, indices)]
        contexts = []
        for items in self.builder.make_contexts(self.split, indices, self.questions):
            _check_context(self.builder.NAME, items, self.questions)
            depths = _depths(items[0])
            contexts.append([item._replace(depths=depths) for item in items])
        return contexts

    def reply_budget(self, item: Item) -> int:
        """Return the number of tokens that the prompt must leave free for the reply."""
        if self.reply_tokens:
            return self.reply_tokens
        if self.style == "completion":
            return item.reply_tokens
        return item.reply_tokens + PROSE_TOKENS

    def _examples_for(self, context: Context) -> list[Item]:
        item = context[0]
        questions = {asked.question for asked in context}
        examples = self.examples
        if self.builder.SHOTS_BY_TASK:
            examples = [example for example in examples if example.task == item.task]
        others = [
            example
            for example in examples
            if example.facts != item.facts or example.question not in questions
        ]
        available = len(examples) if others else 0
        if available < self.shots:
            raise PromptsUnavailable(
                f"{self.builder.NAME} has only {available} solved examples for the task "
                f"{item.task}, so `shots` must be at most {available}, not {self.shots}"
            )
        # If a question equals an example and there is none to spare, another is shown twice. So
        # every row of a task can have as many shots as its first row.
        return list(islice(cycle(others), self.shots))

    def _example_text(self, number: int, item: Item) -> str:
        if self.style == "completion":
            reply = " ".join(part for part in ("Answer:", item.prefix, item.answer) if part)
        else:
            reply = f"Reply: <answer>{item.answer}</answer>"
        return f"Example {number}:\n{_joined_facts(item)}\nQuestion: {item.question}\n{reply}"

    def _opening(self, context: Context, body: str) -> str:
        """Return the text that all the context's prompts start with."""
        examples = [
            self._example_text(number, example)
            for number, example in enumerate(self._examples_for(context), start=1)
        ]
        if examples:
            body = f"Your task:\n{body}"
        paragraphs = [context[0].instructions, *examples, body]
        return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)

    def ending(self, item: Item) -> str:
        """Return the rest of the prompt, which follows the context's opening."""
        return f"Question: {item.question}\n{CLOSING_LINES[self.style]}"

    def _ending_to_fit(self, item: Item) -> str:
        """Return the ending with what follows it and must fit too: a completion's prefix."""
        if self.style == "completion":
            return f"{self.ending(item)} {item.prefix}"
        return self.ending(item)

    def longest(self, context: Context) -> Item:
        """Return the question that takes the most tokens, together with its reply."""
        if len(context) == 1:
            return context[0]
        return max(
            context,
            key=lambda item: self.counter.text(self._ending_to_fit(item)) + self.reply_budget(item),
        )

    def unpadded(self, context: Context) -> str:
        """Return the opening without filler."""
        return self._opening(context, _joined_facts(context[0]))

    def unpadded_tokens(self, context: Context, item: Item) -> int:
        """Count the tokens that one question's prompt takes with no filler, in the template."""
        return self.counter.prompt(self.unpadded(context) + self._ending_to_fit(item))

    def _with_filler(self, context: Context, filler: Filler) -> str:
        item = context[0]
        facts = [f" {fact}" if fact else "" for fact in item.facts]
        pieces = zip(filler.parts(_depths(item)), [*facts, ""], strict=True)
        body = "".join(before + fact for before, fact in pieces)
        return self._opening(context, body.lstrip(" "))

    def padded(self, context: Context) -> str:
        """Return the opening with enough filler to fill the window, or raise `EvidenceTooLong`.

        The amount of filler comes from an estimate, so the text is nearly always encoded once.
        """
        item = context[0]
        assert item.window
        longest = self.longest(context)
        ending = self._ending_to_fit(longest)
        phrase_costs, template_tokens = _fixed_costs(self.counter)
        budget = self.reply_budget(longest)
        available = item.window - budget
        unpadded_tokens = template_tokens + self.counter.estimate(self.unpadded(context) + ending)
        spare = available - unpadded_tokens - ESTIMATE_MARGIN
        if item.filler:
            filler = Filler.of(item.filler(item.window), self.counter.estimate, spare)
        else:
            filler = draw_filler(spare, phrase_costs, item.id, item.question)
        while True:
            text = self._with_filler(context, filler)
            tokens = self.counter.prompt(text + ending)
            if tokens <= available:
                return text
            if not len(filler.ends):
                spare_tokens(item.id, item.window, tokens, budget)  # raises
            # `filler.ends` holds estimates, so convert the excess from real to estimated tokens.
            excess = (tokens - available) * available / tokens
            filler = filler.within(filler.ends[-1] - max(1, excess))

    def grading_columns(self, item: Item) -> dict[str, Any]:
        """Return the columns `prefix`, `choices`, `depth` and `meta`."""
        is_control = bool(item.facts) and not any(item.facts)
        choices = sorted(item.choices)
        meta = {
            "version": self.version,
            "window": item.window,
            "reply_tokens": self.reply_budget(item),
            "grading": item.meta,
            "asked": item.asked,
            "style": self.style,
            "evidence": "removed" if is_control else "present",
            # A report keeps rows apart by these.
            "split": self.split,
            "seed": self.builder.config.seed_of(self.split),
            "options": self.options,
            "shots": self.shots,
            "requested_reply_tokens": self.reply_tokens,
            # These repeat other columns, for trainers that pass a reward function only one label.
            "corpus": self.builder.NAME,
            "answer": item.answer,
            "prefix": item.prefix,
            "choices": choices,
        }
        depth = _depths(item)[min(item.evidence)] if item.window and item.facts else None
        return {"prefix": item.prefix, "choices": choices, "depth": depth, "meta": json.dumps(meta)}
