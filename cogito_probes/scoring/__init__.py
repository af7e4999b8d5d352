"""Batches for a model, and its teacher-forced scores beside their floors."""
