"""What every corpus's training kit shares: padding, and scores beside their floors."""

from synthsets.kit.flat_scores import metrics
from synthsets.kit.scores import Score

__all__ = ["Score", "metrics"]
