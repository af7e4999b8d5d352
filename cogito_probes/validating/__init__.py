"""Checking a row from its own tokens, with no logic of the generator."""
