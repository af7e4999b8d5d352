"""The probes' collator, at its released import path."""

from synthsets.probes.scoring.collate import Collator

__all__ = ["Collator"]
