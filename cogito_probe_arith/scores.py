"""The probes' scores, at their released import path."""

from synthsets.probes.scoring.scores import GROUPS, answer_positions, score

__all__ = ["GROUPS", "answer_positions", "score"]
