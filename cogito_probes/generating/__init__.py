"""From a row's index to its columns. Start at `rows`."""
