"""Each line's mean score and its 95% interval, allowing for seeds, repeats and shared contexts.

The input has one result in each row. Its columns `line`, `seed`, `id`, `item` and `context` are
integer codes. An item is one task of one row: zoology_multihop has several in a row.
"""

import numpy as np
import pandas as pd
from scipy import special

from synthsets.evaluation.columns import FAULTS, MODEL_METRICS

UPPER_TAIL = 0.975
Z = float(special.ndtri(UPPER_TAIL))


def _t_quantile(count: pd.Series) -> pd.Series:
    """Return Student's multiplier for a mean of `count` values."""
    return special.stdtrit((count - 1).clip(lower=1), UPPER_TAIL)


def _weights(results: pd.DataFrame) -> pd.Series:
    """Give every seed of a line the same weight, and every item of a seed."""
    weights = 1 / results.groupby(["line", "seed", "item"])["reward"].transform("size")
    items = weights.groupby([results["line"], results["seed"]]).transform("sum")
    return weights * (items.groupby(results["line"]).transform("max") / items)


def _variance_between(residuals: pd.Series, lines: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """Return each line's number of groups, and the variance that they give its mean.

    This is the cluster-robust estimate. Each residual is already multiplied by its result's share
    of the mean. One group alone shows no variance.
    """
    squares = (residuals.groupby([lines, groups]).sum() ** 2).groupby(level=0)
    count = squares.size()
    variance = (squares.sum() * count / (count - 1)).where(count > 1, 0.0)
    return pd.DataFrame({"count": count, "variance": variance})


def _effective_rows(
    score: pd.Series, items: pd.Series, tries: pd.Series, contexts: pd.DataFrame, noise: pd.Series
) -> pd.Series:
    """Return how many independent right-or-wrong rows would give a mean as precise as this one."""
    variance = contexts["variance"].where(contexts["variance"] > 1e-20)
    # Further tries at an item add information only as far as their results differ.
    upper_bound = items * (1 + (tries - 1) * (noise / variance).clip(upper=1).fillna(0))
    estimate = score * (1 - score) / variance
    # A variance from few contexts is itself uncertain. This is Korn and Graubard's correction.
    corrected = estimate * (_t_quantile(items) / _t_quantile(contexts["count"])) ** 2
    return corrected.clip(lower=contexts["count"]).where(estimate < upper_bound, upper_bound)


def _wilson(score: pd.Series, count: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Wilson's interval keeps a width at 0 and at 1, and is on the wide side for partial credit."""
    center = score + Z**2 / (2 * count)
    half_width = Z * np.sqrt(score * (1 - score) / count + (Z / (2 * count)) ** 2)
    scale = 1 + Z**2 / count
    return (center - half_width) / scale, (center + half_width) / scale


def estimate_lines(results: pd.DataFrame) -> pd.DataFrame:
    """Return the counts, means and interval of each line, indexed by the line's code."""
    line, reward = results["line"], results["reward"]
    weights = _weights(results)

    def mean(values: pd.Series) -> pd.Series:
        totals = (values * weights).groupby(line).sum(min_count=1)
        return totals / weights.where(values.notna()).groupby(line).sum()

    lines = pd.DataFrame({name: mean(results[name]) for name in ["floor", *MODEL_METRICS, *FAULTS]})
    score = mean(reward).clip(0, 1)
    by_line = results.groupby("line")
    items = by_line["item"].nunique()

    # A result belongs to a further run when its seed has already given one for the same item.
    repeat = results.groupby(["line", "seed", "item", "attempt"]).cumcount()
    runs = (repeat + 1).groupby([line, results["seed"]]).max().groupby(level=0).sum()

    shares = weights / weights.groupby(line).transform("sum")
    by_item = results.groupby(["line", "item"])["reward"]
    from_line_mean = shares * (reward - line.map(score))
    from_item_mean = shares * (reward - by_item.transform("mean"))

    # Repeats are compared item by item, so that a rerun of a few rows does not look like a run
    # with another score. Seeds may have been scored on different rows, and are compared whole.
    seeds = _variance_between(from_line_mean, line, results["seed"])
    repeats = _variance_between(from_item_mean, line, repeat)
    between_runs = seeds.where(seeds["count"] > 1, repeats, axis=0)
    contexts = _variance_between(from_line_mean, line, results["context"])
    item_tries = by_item.transform("size")
    noise = (from_item_mean**2 * item_tries / (item_tries - 1).clip(lower=1)).groupby(line).sum()

    effective_rows = _effective_rows(score, items, by_line.size() / items, contexts, noise)
    low, high = _wilson(score, effective_rows)
    # The noise of single tries is in both variances, so it is taken out of one.
    row_variance = (contexts["variance"] - noise).clip(lower=0)
    run_variance = between_runs["variance"]
    half_width = np.sqrt(
        _t_quantile(between_runs["count"]) ** 2 * run_variance + Z**2 * row_variance
    )
    half_width = half_width.where(run_variance > 1e-20, 0.0)

    # Adding two right and two wrong rows keeps the standard error above 0 at a score of 0 or 1.
    smoothed = (score * effective_rows + 2) / (effective_rows + 4)
    return lines.assign(
        rows=by_line["id"].nunique(),
        runs=runs,
        score=score,
        low=np.minimum(low, score - half_width).clip(lower=0),
        high=np.maximum(high, score + half_width).clip(upper=1),
        error=np.sqrt(smoothed * (1 - smoothed) / (effective_rows + 4) + run_variance),
        effective_rows=effective_rows,
    )
