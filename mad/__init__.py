"""The six tasks of Mechanistic Architecture Design, with the distribution of athms/mad-lab."""

from synthsets.mad.builder import Mad
from synthsets.mad.config import MadConfig
from synthsets.mad.scores import Scores, score
from synthsets.mad.sweep import SWEEP, SweepScores, mad_score

__all__ = ["SWEEP", "Mad", "MadConfig", "Scores", "SweepScores", "mad_score", "score"]
