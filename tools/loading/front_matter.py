"""A card's YAML header: written compactly, and changed without disturbing what a person wrote."""

import io
import re
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

LINE_WIDTH = 1000


def load(header: str) -> Any:
    """As `datasets` reads it, which is YAML 1.1."""
    return yaml.load(header, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _dump(key: str, value: Any) -> str:
    """Lists and maps of plain values go on one line, and an object met twice gets an anchor."""
    inline = None if isinstance(value, list | dict) else False
    return yaml.safe_dump(
        {key: value},
        default_flow_style=inline,
        sort_keys=False,
        allow_unicode=True,
        width=LINE_WIDTH,
    )


def _name(item: Any) -> Any:
    return item.get("config_name", item.get("split")) if isinstance(item, dict) else None


def _merged(written: Any, old: Any, new: Any, fresh: Any) -> Any:
    """`written` and `fresh` are `old` and `new` with their spelling. A map changes in place."""
    if old == new:
        return written
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            del written[key]
        for key in new:
            if key not in old:
                written[key] = fresh[key]
            elif old[key] != new[key]:
                written[key] = _merged(written[key], old[key], new[key], fresh[key])
        return written
    if isinstance(old, list) and isinstance(new, list) and all(map(_name, old + new)):
        before, after = [*map(_name, old)], [*map(_name, new)]
        if [name for name in before if name in after] != [name for name in after if name in before]:
            return fresh
        # Deleting and inserting moves each comment along with its item.
        for index in reversed(range(len(old))):
            if before[index] not in after:
                del written[index]
        for index, name in enumerate(after):
            if name in before:
                _merged(written[index], old[before.index(name)], new[index], fresh[index])
            else:
                written.insert(index, fresh[index])
        return written
    return fresh


def _rewritten(block: str, key: str, old: Any, new: Any) -> str:
    if block == _dump(key, old):  # nobody has edited it
        return _dump(key, new)
    editor, text = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, LINE_WIDTH
    written, (_, indent, offset) = editor.load(block), load_yaml_guess_indent(block)
    editor.indent(sequence=indent, offset=offset)
    written[key] = _merged(written[key], old, new, editor.load(_dump(key, new))[key])
    editor.dump(written, text)
    return text.getvalue()


def updated(header: str, data: dict[str, Any]) -> str:
    """The header with these values. Only the lines of the keys that differ are touched."""
    old = load(header) or {}
    try:
        for key, value in data.items():
            if key not in old:
                header += _dump(key, value)
            elif old[key] != value:
                # A key's lines, without the comments after them, which are about the next key.
                lines = rf"^[\"']?{key}[\"']? *:.*\n(?:(?:[ \t]*(?:#.*)?\n)*(?:-| +[^\s#]).*\n)*"
                if block := re.search(lines, header, re.MULTILINE):
                    new = _rewritten(block[0], key, old[key], value)
                    header = header[: block.start()] + new + header[block.end() :]
        if (load(header) or {}) == data:
            return header
    except (YAMLError, yaml.YAMLError):
        pass
    raise ValueError(
        "cannot add to the card's YAML as it is written; put each key on a line of its own, "
        "and write `configs` and `dataset_info` without aliases of your own"
    )
