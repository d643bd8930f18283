"""Reviewing one classifier on a user's own cells: its mistakes after training, and its counts after predicting."""
