"""What a probe of facts in words is written with."""

from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.deal import Deal, json_list, pick
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting.items import Asking
from synthsets.probes.prompting.words import ANIMALS, COLOURS, JOBS, NAMES, OBJECTS, PLACES
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.readers import Odds
from synthsets.probes.validating.lookup import Reading

__all__ = [
    "ANIMALS",
    "COLOURS",
    "JOBS",
    "LISTED_NAMES",
    "NAMES",
    "OBJECTS",
    "PLACES",
    "Asking",
    "Deal",
    "Odds",
    "Reading",
    "RecallBuilder",
    "RecallConfig",
    "Shape",
    "Task",
    "json_list",
    "lexicon_of",
    "pick",
]
