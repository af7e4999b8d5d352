"""Dataset cards: YAML and an opening generated from the builder, then the corpus's own prose."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml
from rich.filesize import decimal

from synthsets.builder import CorpusBuilder
from synthsets.delivery.virtual import shard_pattern

CARD_NAME = "README.md"
PROSE_MARKER = "<!-- `synthsets card` generates everything above this line. -->\n"


def _feature(kind: pa.DataType) -> dict[str, Any]:
    """A type as every supported `datasets` reads it; the order of the keys matters."""
    if isinstance(kind, pa.ExtensionType):
        array = {"shape": list(kind.shape), "dtype": kind.value_type}
        return {"dtype": {f"array{len(kind.shape)}_d": array}}
    if isinstance(kind, pa.FixedSizeListType):
        return {"sequence": _feature(kind.value_type), "length": kind.list_size}
    if pa.types.is_list(kind) and pa.types.is_struct(kind.value_type):
        return {"list": _features(kind.value_type)}  # `sequence` would mean a struct of lists
    if pa.types.is_list(kind):
        return {"sequence": _feature(kind.value_type)}
    return {"dtype": f"float{kind.bit_width}" if pa.types.is_floating(kind) else str(kind)}


def _features(fields: pa.Schema | pa.StructType) -> list[dict[str, Any]]:
    return [{"name": field.name, **_feature(field.type)} for field in fields]


def list_config(data: dict[str, Any], builder: CorpusBuilder, paths: Mapping[str, Any]) -> None:
    """Set these splits of a config in a card's YAML, or drop those whose path is None."""
    name = builder.config.name
    configs = {entry["config_name"]: entry for entry in data.get("configs") or []}
    known = data.get("dataset_info") or []
    infos = {
        info.get("config_name", "default"): info
        for info in ([known] if isinstance(known, dict) else known)
    }
    entry = configs.setdefault(name, {"config_name": name})
    files = listed_paths(entry) | dict(paths)
    order = [split for split in (*builder.config.split_defaults(), *files) if files.get(split)]
    entry["data_files"] = [{"split": split, "path": files[split]} for split in dict.fromkeys(order)]
    # Split counts stay out: with them, `datasets` 3.6 fails to load one split alone.
    infos[name] = {"config_name": name, "features": _features(builder.schema)}
    has_default = "default" in configs or any(other.get("default") for other in configs.values())
    if name == builder.DEFAULT_CONFIG_NAME and not has_default:
        entry["default"] = True
    if not order:
        del configs[name], infos[name]
    data["configs"] = list(configs.values())
    data["dataset_info"] = [{"config_name": key} | info for key, info in infos.items()]


def listed_paths(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The path of each split in one entry of a card's `configs`."""
    files = entry.get("data_files") or []
    if isinstance(files, list) and all(isinstance(file, dict) for file in files):
        return {file["split"]: file["path"] for file in files}
    return {"train": files}


def render(data: Mapping[str, Any], text: str) -> str:
    header = yaml.safe_dump(dict(data), sort_keys=False, allow_unicode=True, width=1000)
    return f"---\n{header}---\n\n{text.strip()}\n"


def card_path(corpus: type[CorpusBuilder]) -> Path:
    return Path(corpus.get_imported_module_dir(), CARD_NAME)


def prose(corpus: type[CorpusBuilder]) -> str:
    path = card_path(corpus)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return text.rpartition(PROSE_MARKER)[2]


def config_summaries(corpus: type[CorpusBuilder]) -> list[tuple[str, str, str]]:
    """Each listed config's name, rows by split, and size in Arrow."""
    summaries = []
    for config in corpus.BUILDER_CONFIGS:
        builder = corpus.recipe(config.name)
        outlines = {split: builder.outline(split) for split in config.listed_splits}
        rows = ", ".join(
            f"{split} (counted on first use)" if count is None else f"{split} {count:,}"
            for split, (count, _) in outlines.items()
        )
        summaries.append((config.name, rows, decimal(sum(size for _, size in outlines.values()))))
    return summaries


def recipe_card(corpus: type[CorpusBuilder]) -> str:
    """The card whose configs point at `synthsets://`, as it should stand in the corpus's folder."""
    data = dict(corpus.CARD_DATA)
    for config in corpus.BUILDER_CONFIGS:
        builder = corpus.recipe(config.name)
        urls = {split: shard_pattern(builder, split) for split in config.listed_splits}
        list_config(data, builder, urls)
    table = "\n".join(
        f"| `{name}` | {rows} | {size} |" for name, rows, size in config_summaries(corpus)
    )
    opening = f"""# {data["pretty_name"]}

Install first: `pip install .` in a clone of synthsets. Without it, loading fails with
`Protocol not known`. Rows are generated on your machine (data version {corpus.recipe().data_version}).

```python
import synthsets
from datasets import load_dataset

folder = synthsets.path("{corpus.NAME}")  # "./{corpus.NAME}" in a clone
dataset = load_dataset(folder, "{corpus.DEFAULT_CONFIG_NAME}", streaming=True)
```

Streaming takes no disk. `synthsets.load` takes the size below, and a cached `load_dataset` twice it.

| config | rows | on disk |
| --- | --- | --- |
{table}

"""
    return render(data, opening + PROSE_MARKER + prose(corpus))
