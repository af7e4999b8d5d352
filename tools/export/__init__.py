"""Writes splits to disk, and checks what was written."""
