"""Multi-hop associative recall, equal bit for bit to `irodkin/zoology_multihop`."""

from synthsets.kit import Score, pick_answers
from synthsets.zoology_multihop import tokens
from synthsets.zoology_multihop.builder import ZoologyMultihop, ZoologyMultihopConfig
from synthsets.zoology_multihop.collate import Collator, DecoderCollator, answer_positions
from synthsets.zoology_multihop.plots import plot_grid
from synthsets.zoology_multihop.scores import Scores, score
from synthsets.zoology_multihop.tokens import parse_query_keys, parse_records

__all__ = [
    "Collator",
    "DecoderCollator",
    "Score",
    "Scores",
    "ZoologyMultihop",
    "ZoologyMultihopConfig",
    "answer_positions",
    "parse_query_keys",
    "parse_records",
    "pick_answers",
    "plot_grid",
    "score",
    "tokens",
]
