"""From a model's outputs to a score: grading replies, `evaluate`, and the report with its plots."""
