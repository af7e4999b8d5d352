"""Making a row's columns from its index. Start reading at `rows`."""
