"""Publishes a corpus as a dataset repo on the Hub."""
