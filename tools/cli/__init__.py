"""The `synthsets` command."""
