"""`Report`: the scores of one or more runs, each with its interval, floor and control."""

import json
from collections.abc import Hashable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.evaluation import plots, printing
from synthsets.evaluation.columns import FIGURES
from synthsets.evaluation.length_sweeps import effective_length
from synthsets.evaluation.lines import group_codes, summarize, varies_within
from synthsets.evaluation.saved_results import save_results
from synthsets.evaluation.settings import SEED

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report:
    """The result of `synthsets.report` and `synthsets.evaluate`. It prints as its table.

    A run is one model under one setting. Each run has its own lines, except that seeds and exact
    repeats share them.

    Args:
        rows: Checked results, as in the attribute `rows`. To make a report from anything else,
            call `synthsets.report`.
        chosen_tags: The tags for which `best` has kept one value on each line.

    Attributes:
        table: One line for each run, corpus, config, task and length. Every tag is a column, and
            so is each setting or option that differs between the lines.
        by_length: The same, with the tasks of each config pooled.
        rows: One result for each row that a run was scored on.
    """

    def __init__(self, rows: pd.DataFrame, chosen_tags: Sequence[str] = ()) -> None:
        self.rows = rows.reset_index(drop=True)
        self._chosen_tags = list(chosen_tags)
        self._summary = summary = summarize(self.rows, chosen_tags)
        row_keys = ["corpus", "config", *summary.option_keys]
        self._keys = [*summary.run_keys, *chosen_tags, *row_keys, "task", "length"]
        self._pooled_keys = [*summary.run_keys, *row_keys, "length"]
        self.table = summary.lines[[*self._keys, *FIGURES]].copy()
        self.by_length = summary.pooled_lines[[*self._pooled_keys, *FIGURES]].copy()

    def _figures_to_choose_by(self, competitors: Array) -> pd.DataFrame:
        """Return each line's `measured` and `score`, from its run's validation rows if any."""
        lines = self._summary.lines
        own = lines[["measured", "score"]].astype(float)
        if "split" not in self._summary.option_keys:
            return own
        across_splits = group_codes(lines, [key for key in self._keys if key != "split"])
        on_validation = own.where(lines["split"] == "validation", axis=0)
        on_validation = on_validation.groupby(across_splits).transform("first")
        has_validation = on_validation["score"].notna().groupby(competitors).transform("any")
        if not has_validation.any():
            return own
        if not has_validation.all():
            line = lines[~has_validation].iloc[0]
            raise ValueError(
                f"the report has no validation rows of {line['corpus']} {line['config']}, so the "
                f"best value would be chosen on its {line['split']} rows; evaluate both splits of "
                "the same configs, or call best on a report of the validation rows alone"
            )
        return on_validation

    def best(self, tag: str) -> "Report":
        """Keep the best value of a tag for each line, by its mean score over the seeds.

        The best of several scores on the test rows is too high. So evaluate each run on
        `validation` rows too. Their scores then choose the value for the lines of every split.

        Args:
            tag: The name of a tag, such as "lr".

        Returns:
            A report in which each line has one value of the tag. A line that was not measured is
                kept only if no other value was.
        """
        summary = self._summary
        if tag == SEED:
            raise ValueError("seeds are averaged, because the best seed would overstate the score")
        if not summary.tags:
            raise ValueError(f"there is no tag {tag!r}; pass tags= to evaluate, or by= to report")
        chosen_tags = list(
            dict.fromkeys([*self._chosen_tags, check_choice("tag", tag, summary.tags)])
        )
        competitors = group_codes(
            summary.lines, [key for key in self._keys if key not in chosen_tags]
        )
        figures = self._figures_to_choose_by(competitors).assign(competitors=competitors)
        ranked = figures.sort_values(["measured", "score"], ascending=False, kind="stable")
        winners = ranked.drop_duplicates("competitors").index
        return Report(self.rows[pd.Series(summary.line_of_result).isin(winners)], chosen_tags)

    def _sweeps(self) -> Iterator[tuple[tuple[str, ...], pd.DataFrame]]:
        """Yield each length sweep's pooled lines, under a name that is no longer than needed."""
        lines, keys = self._summary.pooled_lines, self._summary.sweep_keys
        details = [key for key in keys if key not in ("model", "corpus")]
        names = ["model", "corpus"] if varies_within(lines, "model") else ["corpus"]
        for _, runs in lines.groupby(["model", "corpus"], sort=False):
            differing = [key for key in details if varies_within(runs, key)]
            for _, sweep in runs.groupby(group_codes(runs, details)):
                first = sweep.iloc[0]
                yield (*first[names], *printing.describe(first, differing)), sweep

    @property
    def effective_length(self) -> dict[Hashable, int | None]:
        """For each length sweep, the last length before the score clearly drops.

        A drop leaves less than 85% of the margin over the floor at the shortest length, by more
        than noise explains. With no drop, this is the longest length that was measured. It is None
        if the shortest length is not clearly above its floor, or if the answer leaks.

        A key is the corpus. Where that is not enough, it is a tuple that also holds the model and
        whatever else differs.
        """
        return {
            name if len(name) > 1 else name[0]: effective_length(sweep).length
            for name, sweep in self._sweeps()
        }

    def __repr__(self) -> str:
        parts = [printing.table_text(self.table, self._keys)]
        sweeps = [(name, sweep) for name, sweep in self._sweeps() if sweep["length"].nunique() > 1]
        # Pooled tasks can hide a weak one, so they appear only to explain an effective length.
        if sweeps and len(self.by_length) < len(self.table):
            pooled = printing.table_text(pd.concat(dict(sweeps).values()), self._pooled_keys)
            parts.append(f"With each config's tasks pooled:\n{pooled}")
        parts += printing.explanations(self.table)
        if sweeps:
            lengths = [
                f"  {printing.printable(', '.join(name))}: {effective_length(sweep)}"
                for name, sweep in sweeps
            ]
            parts.append("\n".join(["Effective length:", *lengths]))
        return "\n\n".join(parts)

    def to_json(self) -> str:
        """Write the report as JSON.

        Returns:
            An object with the lists `table`, `by_length` and `effective_length`.
        """

        def records(table: pd.DataFrame) -> Any:
            return json.loads(table.to_json(orient="records", double_precision=15))

        keys = self._summary.sweep_keys
        lengths = [
            records(sweep[keys])[0] | effective_length(sweep)._asdict()
            for _, sweep in self._sweeps()
        ]
        content = {"table": records(self.table), "by_length": records(self.by_length)}
        return json.dumps(content | {"effective_length": lengths}, indent=1)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `rows` to a CSV file, from which `synthsets.report` makes the same lines again.

        Args:
            path: A name that ends in `.csv`. An existing file is replaced only if it is a saved
                report with no columns of yours.
        """
        save_results(self.rows, Path(path).expanduser())

    def plot(self, path: str | PathLike[str] | None = None, x: str | None = None) -> "Figure":
        """Draw the scores with their intervals, floors and controls. This needs the `plot` extra.

        Args:
            path: Where to save the picture, as `.png`, `.svg` or `.pdf`. An existing file is
                replaced only if it is the picture of a report.
            x: What goes on the horizontal axis: "length", a tag, an option, or a parameter in the
                configs' names, such as "N". By default it is whichever takes the most values.

        Returns:
            The matplotlib figure.
        """
        target = None if path is None else plots.checked_target(path)
        figure = plots.draw(self._summary, self.rows, x)
        if target:
            plots.save(figure, target)
        return figure
