"""Reads and edits a card's YAML header, and keeps any comments and formatting that a user added.

PyYAML decides what the header means, because `datasets` reads it with PyYAML. ruamel.yaml makes
the edits, because it preserves formatting. A "node" below is a value that ruamel.yaml has loaded.
"""

import io
import re
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

LINE_WIDTH = 1000


def load(header: str) -> Any:
    """Parse the header as YAML 1.1, as `datasets` does."""
    return yaml.load(header, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _dump(key: str, value: Any) -> str:
    """Return the YAML of one top-level key.

    Lists and maps of scalars go on one line, and an object that occurs twice gets an anchor.
    """
    # With None, PyYAML would write a scalar as `{key: value}`.
    flow_style = None if isinstance(value, list | dict) else False
    return yaml.safe_dump(
        {key: value},
        default_flow_style=flow_style,
        sort_keys=False,
        allow_unicode=True,
        width=LINE_WIDTH,
    )


def _item_name(item: Any) -> Any:
    """Return the config or split that a list item describes, or None."""
    if not isinstance(item, dict):
        return None
    return item.get("config_name", item.get("split"))


def _merge(node: Any, old: Any, new: Any, new_node: Any) -> Any:
    """Return a node with the value `new` that keeps as much of `node`'s formatting as it can.

    `node` has the value `old` in the user's formatting, and `new_node` has the value `new` in ours.
    A map is edited in place.
    """
    if old == new:
        return node
    if isinstance(old, dict) and isinstance(new, dict):
        return _merge_maps(node, old, new, new_node)
    if isinstance(old, list) and isinstance(new, list) and all(map(_item_name, old + new)):
        return _merge_named_lists(node, old, new, new_node)
    return new_node


def _merge_maps(node: Any, old: dict[Any, Any], new: dict[Any, Any], new_node: Any) -> Any:
    for key in old.keys() - new.keys():
        del node[key]
    for key in new:
        if key not in old:
            node[key] = new_node[key]
        elif old[key] != new[key]:
            node[key] = _merge(node[key], old[key], new[key], new_node[key])
    return node


def _merge_named_lists(node: Any, old: list[Any], new: list[Any], new_node: Any) -> Any:
    old_names = [_item_name(item) for item in old]
    new_names = [_item_name(item) for item in new]
    old_order = [name for name in old_names if name in new_names]
    new_order = [name for name in new_names if name in old_names]
    if old_order != new_order:
        return new_node
    # Deleting and inserting moves each comment along with its item.
    for index in reversed(range(len(old))):
        if old_names[index] not in new_names:
            del node[index]
    for index, name in enumerate(new_names):
        if name in old_names:
            _merge(node[index], old[old_names.index(name)], new[index], new_node[index])
        else:
            node.insert(index, new_node[index])
    return node


def _find_block(header: str, key: str) -> re.Match[str] | None:
    """Find the lines of a top-level key. Comments after them belong to the next key."""
    key_line = rf"^[\"']?{key}[\"']? *:.*\n"
    blank_or_comment_lines = r"(?:[ \t]*(?:#.*)?\n)*"
    value_line = r"(?:-| +[^\s#]).*\n"
    return re.search(f"{key_line}(?:{blank_or_comment_lines}{value_line})*", header, re.MULTILINE)


def _rewrite_block(block: str, key: str, old: Any, new: Any) -> str:
    if block == _dump(key, old):  # nobody has edited it
        return _dump(key, new)
    editor = YAML()
    editor.preserve_quotes = True
    editor.width = LINE_WIDTH
    document = editor.load(block)
    _, indent, offset = load_yaml_guess_indent(block)
    editor.indent(sequence=indent, offset=offset)
    new_node = editor.load(_dump(key, new))[key]
    document[key] = _merge(document[key], old, new, new_node)
    text = io.StringIO()
    editor.dump(document, text)
    return text.getvalue()


def update(header: str, data: dict[str, Any]) -> str:
    """Return the header with the values in `data`. Only the lines of changed keys are edited."""
    old = load(header) or {}
    try:
        for key, value in data.items():
            if key not in old:
                header += _dump(key, value)
            elif old[key] != value and (block := _find_block(header, key)):
                new_block = _rewrite_block(block[0], key, old[key], value)
                header = header[: block.start()] + new_block + header[block.end() :]
        if (load(header) or {}) == data:
            return header
    except (YAMLError, yaml.YAMLError):
        pass
    raise ValueError(
        "cannot add to the card's YAML as it is written; put each key on a line of its own, "
        "and write `configs` and `dataset_info` without aliases of your own"
    )
