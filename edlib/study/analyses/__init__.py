"""Questions that the notebooks put to the results."""
