"""A small learned model, which picks one of a row's candidate answers from their features."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from scipy import optimize, sparse

from synthsets.arrays import Array

# Each candidate answer of one row, with the features that it has.
Candidates = Mapping[str, Iterable[Hashable]]
WEIGHT_DECAY = 1.0


class Ranker:
    """A logistic regression over each row's candidates, with one weight for each feature."""

    def __init__(self, examples: Sequence[tuple[Candidates, str]]) -> None:
        """Fit the weights to pairs of a row's candidates and the right answer.

        A row whose answer is not among its candidates says nothing about them, and is left out.
        """
        examples = [(candidates, answer) for candidates, answer in examples if answer in candidates]
        self.columns: dict[Hashable, int] = {}
        feature_columns = []
        row_ends = [0]
        is_right = []
        for candidates, answer in examples:
            for candidate, features in candidates.items():
                for feature in dict.fromkeys(features):
                    feature_columns.append(self.columns.setdefault(feature, len(self.columns)))
                row_ends.append(len(feature_columns))
                is_right.append(candidate == answer)
        self.weights: Array = np.zeros(len(self.columns))
        if self.columns:
            matrix = sparse.csr_array((np.ones(len(feature_columns)), feature_columns, row_ends))
            counts = np.array([len(candidates) for candidates, _ in examples])
            self.weights = _fit(matrix, counts, np.array(is_right))

    def _score(self, features: Iterable[Hashable]) -> float:
        known = {self.columns[feature] for feature in features if feature in self.columns}
        return float(self.weights[sorted(known)].sum())

    def pick(self, candidates: Candidates) -> str:
        """Return the likeliest candidate, or "" if there is none."""
        return max(candidates, key=lambda name: self._score(candidates[name]), default="")


def _fit(matrix: sparse.csr_array, counts: Array, is_right: Array) -> Array:
    """Return the weights. `matrix` has a line for each candidate, and row i has `counts[i]`."""
    starts = counts.cumsum() - counts

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logits = matrix @ weights
        log_probs = logits - np.logaddexp.reduceat(logits, starts).repeat(counts)
        loss = WEIGHT_DECAY * (weights**2).sum() / 2 - log_probs[is_right].sum()
        return loss, WEIGHT_DECAY * weights + matrix.T @ (np.exp(log_probs) - is_right)

    start = np.zeros(matrix.shape[1])
    result = optimize.minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True)
    return np.asarray(result.x)
