"""Multi-query associative recall, with the distribution of HazyResearch's zoology."""

from synthsets.kit import Score, pick_answers
from synthsets.zoology_mqar.builder import ZoologyMqar
from synthsets.zoology_mqar.collate import DecoderCollator, ZoologyCollator
from synthsets.zoology_mqar.config import SWEEP_TEST, SWEEP_TRAIN, ZoologyMqarConfig
from synthsets.zoology_mqar.scores import Scores, score

__all__ = [
    "SWEEP_TEST",
    "SWEEP_TRAIN",
    "DecoderCollator",
    "Score",
    "Scores",
    "ZoologyCollator",
    "ZoologyMqar",
    "ZoologyMqarConfig",
    "pick_answers",
    "score",
]
