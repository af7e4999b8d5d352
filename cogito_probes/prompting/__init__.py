"""Turning a probe's row into a question in plain English."""
