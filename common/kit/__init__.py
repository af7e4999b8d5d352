"""What every corpus's training kit shares: padding, scores beside their floors, and the report."""

from synthsets.kit.flat_scores import metrics
from synthsets.kit.report import Report
from synthsets.kit.scores import Score

__all__ = ["Report", "Score", "metrics"]
