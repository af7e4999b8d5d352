"""Publishing a corpus as a dataset repo on the Hub."""
