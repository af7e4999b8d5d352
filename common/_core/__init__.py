"""Private helpers. Nothing here is public, and any of it may move."""
