"""Groups results into the lines of a report, and decides which lines count as measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from natsort import natsorted

from synthsets.arrays import Array
from synthsets.evaluation.columns import DESCRIPTION, FAULTS, MODEL_METRICS, RESERVED_NAMES
from synthsets.evaluation.intervals import estimate_lines
from synthsets.evaluation.length_sweeps import LEAK, sweep_of
from synthsets.evaluation.settings import FINGERPRINT, SEED, decode
from synthsets.kit.scores import MAX_UNANSWERED_SHARE, ROUNDING_SLACK, beats_floor

MAX_LENGTHS = 12  # A config with more is reported in bins.


@dataclass(frozen=True)
class Summary:
    """A report's lines, and the names of the columns that tell them apart."""

    lines: pd.DataFrame
    pooled_lines: pd.DataFrame  # with each config's tasks pooled
    line_of_result: Array  # an index into `lines`
    pooled_line_of_result: Array
    tags: list[str]
    run_keys: list[str]  # the model, the tags, and the settings that differ
    option_keys: list[str]  # the options that differ within a corpus

    @property
    def sweep_keys(self) -> list[str]:
        return [*self.run_keys, "corpus", *self.option_keys, "sweep"]


def group_codes(table: pd.DataFrame, keys: Sequence[str]) -> Array:
    """Number the groups from 0, in the order of their first rows."""
    if not keys:
        return np.zeros(len(table), np.int64)
    codes = table.groupby(list(keys), dropna=False, sort=False).ngroup()
    return np.asarray(pd.factorize(codes)[0])


def varies_within(table: pd.DataFrame, name: str, keys: Sequence[str] = ()) -> bool:
    """Tell whether some rows that agree in `keys` differ in this column."""
    return bool(group_codes(table, [*keys, name]).max() > group_codes(table, keys).max())


def _first_of_each(table: pd.DataFrame, codes: Array) -> pd.DataFrame:
    return table.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)


def _binned_lengths(rows: pd.DataFrame) -> pd.Series:
    """Put the lengths of a config that has many into bins that double, named by their longest."""
    configs, lengths = group_codes(rows, ["corpus", "config"]), rows["length"]
    has_many = lengths.groupby(configs).transform("nunique") > MAX_LENGTHS
    if not has_many.any():
        return lengths
    bins = np.ceil(np.log2(lengths.astype(float).clip(lower=1)))
    return lengths.mask(has_many, lengths.groupby([configs, bins]).transform("max"))


def _expand(descriptions: pd.DataFrame, column: str) -> pd.DataFrame:
    """Turn a JSON column into one column for each of its keys."""
    objects = {text: decode(column, text) for text in descriptions[column].unique()}
    names = dict.fromkeys(name for entries in objects.values() for name in entries)
    texts = descriptions[column].tolist()
    values = {name: [objects[text].get(name) for text in texts] for name in names}
    return pd.DataFrame(values, descriptions.index, dtype=object)


def _add_columns(table: pd.DataFrame, columns: pd.DataFrame, prefix: str) -> list[str]:
    """Add columns, and return their names. A name that is already taken gets the prefix."""
    names = []
    for name, values in columns.items():
        while name in table or name in RESERVED_NAMES:
            name = f"{prefix}_{name}"
        table[name] = values.infer_objects() if values.notna().all() else values
        names.append(name)
    return names


def _describe(descriptions: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[str], list[str]]:
    """Give tags, settings and options columns of their own. Return the names of each kind too."""
    table = descriptions[["model", "corpus", "config", "task", "length"]].copy()
    table["sweep"] = list(map(sweep_of, table["config"], table["length"]))
    tags = _expand(descriptions, "tags")
    table[SEED] = tags.pop(SEED) if SEED in tags else None
    tag_names = _add_columns(table, tags, "tag")

    settings = _expand(descriptions, "settings")
    differing = [name for name in settings if varies_within(settings, name)]
    setting_names = _add_columns(table, settings[differing], "setting")

    options = _expand(descriptions, "options")
    differing = [
        name
        for name in options
        if varies_within(table[["corpus"]].assign(value=options[name]), "value", ["corpus"])
    ]
    option_names = _add_columns(table, options[differing], "option")

    # The fingerprint means nothing to a reader, so it appears only if nothing else differs.
    if FINGERPRINT in setting_names:
        others = [name for name in setting_names if name != FINGERPRINT]
        keys = ["model", "corpus", *tag_names, *others, *option_names]
        if not varies_within(table, FINGERPRINT, keys):
            setting_names = others
    return table, tag_names, setting_names, option_names


def _natural_ranks(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    order = natsorted(range(len(values)), key=list(values).__getitem__)
    return pd.Series(np.append(np.argsort(order), -1)[codes], column.index)  # Missing comes first.


def _coded_results(rows: pd.DataFrame, seeds: Array) -> pd.DataFrame:
    results = rows[["attempt", "floor", "reward", *MODEL_METRICS]].assign(
        seed=seeds,
        id=pd.factorize(rows["id"])[0],
        item=group_codes(rows, ["task", "id"]),
        is_control=rows["evidence"] == "removed",
        **{fault: (rows["status"] == fault).astype(float) for fault in FAULTS},
    )
    shared_context = len(rows) + pd.factorize(rows["context"])[0]
    return results.assign(context=np.where(rows["context"] == "", results["id"], shared_context))


def _figures(lines: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Add each line's figures. Its `cause` says why it is not measured, and is empty otherwise."""
    is_control = results["is_control"]
    lines = lines.join(estimate_lines(results[~is_control]))
    controls = estimate_lines(results[is_control]).reindex(lines.index)
    lines = lines.assign(control=controls["score"], control_rows=controls["rows"])
    counts = ["rows", "runs", "control_rows"]
    lines[counts] = lines[counts].fillna(0).astype(int)

    faults = lines[FAULTS].fillna(0)
    is_unanswered = faults.sum(axis=1) > MAX_UNANSWERED_SHARE + ROUNDING_SLACK
    floor = np.fmax(lines["floor"], controls["floor"])
    leaks = beats_floor(lines["control"], floor, controls["effective_rows"])
    return lines.assign(cause=faults.idxmax(axis=1).where(is_unanswered, "").mask(leaks, LEAK))


def summarize(rows: pd.DataFrame, chosen_tags: Sequence[str] = ()) -> Summary:
    """Group results into lines. `Report.best` has chosen one value of each of `chosen_tags`."""
    rows = rows.assign(length=_binned_lengths(rows))
    description_of_result = group_codes(rows, DESCRIPTION)
    descriptions, tags, settings, options = _describe(_first_of_each(rows, description_of_result))
    results = _coded_results(rows, group_codes(descriptions, [SEED])[description_of_result])
    run_keys = ["model", *(tag for tag in tags if tag not in chosen_tags), *settings]

    def group(keys: list[str]) -> tuple[pd.DataFrame, Array]:
        ordered = descriptions.sort_values(keys, key=_natural_ranks)
        codes = group_codes(ordered, keys)
        line_of_result = pd.Series(codes, ordered.index).sort_index().to_numpy()
        line_of_result = line_of_result[description_of_result]
        lines = _figures(_first_of_each(ordered, codes), results.assign(line=line_of_result))
        return lines, line_of_result

    shared_keys = [*run_keys, "corpus", *options]
    lines, line_of_result = group([*shared_keys, "task", "config", "length"])
    pooled, pooled_line_of_result = group([*shared_keys, "config", "length"])

    # A control is often run at one length only. Its verdict holds for the lengths that have none.
    sweeps = group_codes(lines, [*shared_keys, "sweep", "task"])
    sweep_leaks = (lines["cause"] == LEAK).groupby(sweeps).transform("any")
    lines.loc[sweep_leaks & (lines["control_rows"] == 0), "cause"] = LEAK
    result_leaks = (lines["cause"] == LEAK).to_numpy()[line_of_result]
    pooled.loc[np.unique(pooled_line_of_result[result_leaks]), "cause"] = LEAK
    for table in (lines, pooled):
        table["measured"] = (table["rows"] > 0) & (table["cause"] == "")
    return Summary(lines, pooled, line_of_result, pooled_line_of_result, tags, run_keys, options)
