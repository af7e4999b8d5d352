"""Writing splits to disk or to the Hub, and checking what was written."""
