"""Writing splits to disk, and checking what was written."""
