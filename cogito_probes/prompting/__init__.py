"""A probe's row as a prompt: `items` for version 2, and `lists` for version 1."""
