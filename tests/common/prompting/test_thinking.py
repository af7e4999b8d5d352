"""Getting the text of a reply, without the model's thinking."""

import pytest

from synthsets.prompting.thinking import reply_text, without_thinking


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>1</think>2", "2"),
        ("2<THINK>1", "2"),
        ("1</think>2", "2"),
        ("[THINK]1[/THINK]2<think>3</think>", "2"),
        ("<think>1<think>3</think>2", "2"),
    ],
)
def test_thinking_is_dropped(reply, expected):
    assert without_thinking(reply).strip() == expected


def test_text_is_read_from_messages_and_anything_else_is_empty():
    assistant = {"role": "assistant", "content": [{"text": "a"}, {"text": "b"}]}
    tool = {"role": "tool"}
    assert reply_text([assistant, tool]) == "ab"
    assert reply_text(assistant) == "ab"
    assert reply_text(tool) == ""
    assert reply_text(5) == ""
