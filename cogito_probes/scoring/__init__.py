"""Batching rows for a model, and scoring its teacher-forced outputs against baselines."""
