"""Checking a row from its own tokens, without the generator's logic. Start reading at `columns`."""
