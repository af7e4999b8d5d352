"""The first step of grading: remove a reply's thinking, and any echo of the prompt."""

import re

from synthsets.evaluation.answer_forms import LETTER_OR_DIGIT
from synthsets.prompting.thinking import has_thinking_mark, split_thinking

# A reply that repeats the prompt is an echo only if it is this much longer than the answer's own
# sentence, which may be in the prompt too.
ECHO_MARGIN = 24
# The end of the prompt's last line marks the end of an echo. A line with fewer words, such as
# "Answer:", does not, because an honest reply may say that too.
MIN_CLOSING_WORDS = 4
MAX_CLOSING_WORDS = 24

# Text in the shape of a special token: "<|im_end|>", "<turn|>", "<end_of_turn>" or "</s>".
_SPECIAL_TOKEN = re.compile(
    r"<[|\uff5c]?[\w\u2581]{1,40}[|\uff5c]>"
    r"|<end_of_\w{1,20}>|<(?:\w{1,20}:)?eos>|<pad>|</s>|</assistant>"
)
# A tag, as in "<ponder>" or "</ponder>". HTML's shortest tags, such as "<b>", do not count.
_TAG = re.compile(r"[<\u25c1](?P<closing>/?)(?P<name>[a-z][\w:-]{2,40})[>\u25b7]", re.IGNORECASE)
# A tag or a special token with such a name holds the reply itself.
_NAMES_THE_REPLY = re.compile(
    "answer|assistant|box|code|final|im_start|output|response|result|solution|strong|text",
    re.IGNORECASE,
)


def is_known_mark(token: str) -> bool:
    """Return whether grading can tell what a special token is for, from its text alone."""
    # "<|channel>" is the first part of the mark that opens Gemma 4's thinking.
    if token in ("<answer>", "</answer>", "<|channel>"):
        return True
    return has_thinking_mark(token) or _SPECIAL_TOKEN.fullmatch(token) is not None


def _with_standard_marks(reply: str) -> str:
    """Turn tags that are used as thinking marks into `<think>` and `</think>`, whatever their name.

    A tag at the very start of the reply opens thinking. A closing tag ends thinking, unless its own
    opening tag stands in the middle of the reply, where it is ordinary markup.
    """
    reply = reply.lstrip()
    opened_mid_reply = set()

    def rename(tag: re.Match[str]) -> str:
        if _NAMES_THE_REPLY.search(tag["name"]) or has_thinking_mark(tag[0]):
            return tag[0]
        if tag["closing"]:
            return tag[0] if tag["name"] in opened_mid_reply else "</think>"
        if tag.start() == 0 and tag.end() < len(reply):
            return "<think>"
        opened_mid_reply.add(tag["name"])
        return tag[0]

    return _TAG.sub(rename, reply)


def remove_thinking(reply: str, opened: bool) -> str | None:
    """Return the reply without its thinking and special tokens, or None if it is still thinking.

    `opened` says that the chat template had opened a thinking block.
    """
    reply = _with_standard_marks(reply)
    text, is_thinking = split_thinking(reply, opened)
    if is_thinking:
        return None

    # Special tokens that we do not know may be marks too, so only the text after the last one
    # counts. End tokens, which no word follows, are dropped first.
    segments = _SPECIAL_TOKEN.split(text)
    while len(segments) > 1 and not LETTER_OR_DIGIT.search(segments[-1]):
        segments.pop()
    first_token = _SPECIAL_TOKEN.match(reply)
    if first_token and len(segments) == 2 and not has_thinking_mark(reply):
        # The reply is one block that a special token opened. Unless that token's name says that
        # it holds the reply, the block is thinking, and no reply came after it.
        return segments[-1] if _NAMES_THE_REPLY.search(first_token[0]) else None
    return segments[-1]


def _normalize(text: str) -> str:
    return " ".join(text.lower().replace("\u2019", "'").split())


def _is_excerpt_of_prompt(reply: str, prompt: str, answer: str, prefix: str) -> bool:
    """Return whether the whole reply is copied from the prompt, and is more than an answer."""
    if len(reply) > len(answer) + ECHO_MARGIN and prompt.startswith(reply):
        return True
    sentence_length = len(prefix) + len(answer) + ECHO_MARGIN
    if not sentence_length < len(reply) <= 2 * len(prompt):
        return False
    normalized = _normalize(reply)
    return len(normalized) > sentence_length and normalized in _normalize(prompt)


def remove_echo(reply: str, prompt: str, answer: str, prefix: str) -> str:
    """Return what is left of the reply without its copy of the prompt.

    Nothing is left of a long excerpt. If the reply repeats the prompt's last line, the text after
    that is left.
    """
    if _is_excerpt_of_prompt(reply, prompt, answer, prefix):
        return ""
    last_line = prompt.rstrip().rpartition("\n")[2]
    closing_words = last_line.split()[-MAX_CLOSING_WORDS:]
    if len(closing_words) < MIN_CLOSING_WORDS:
        return reply
    closing_pattern = r"\s+".join(map(re.escape, closing_words))
    return re.split(closing_pattern, reply, flags=re.IGNORECASE)[-1]
