"""The names that you need to write a probe whose facts are made of words."""

from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.sampler import Sampler, json_list, pick
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting.items import Asking
from synthsets.probes.prompting.words import ANIMALS, COLOURS, JOBS, NAMES, OBJECTS, PLACES
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.baselines import Odds
from synthsets.probes.validating.word_facts import ParsedRows

__all__ = [
    "ANIMALS",
    "COLOURS",
    "JOBS",
    "LISTED_NAMES",
    "NAMES",
    "OBJECTS",
    "PLACES",
    "Asking",
    "Odds",
    "ParsedRows",
    "RecallBuilder",
    "RecallConfig",
    "Sampler",
    "Shape",
    "Task",
    "json_list",
    "lexicon_of",
    "pick",
]
