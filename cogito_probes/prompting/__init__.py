"""A probe's row as a prompt."""
