"""Parity, modular arithmetic and group word problems, as papers on linear RNNs report them."""

from synthsets.state_tracking.builder import StateTracking
from synthsets.state_tracking.config import PROTOCOLS, Protocol, StateTrackingConfig
from synthsets.state_tracking.scores import ExpressionScores, GroupScores, score

__all__ = [
    "PROTOCOLS",
    "ExpressionScores",
    "GroupScores",
    "Protocol",
    "StateTracking",
    "StateTrackingConfig",
    "score",
]
