"""The ways to get a corpus's rows: `load`, views, mixtures, prompts, sequences and `synthsets://`."""
