"""What the Cogito probes share: the ladder, the frame of a row, scores and pictures."""
