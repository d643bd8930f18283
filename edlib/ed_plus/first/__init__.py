"""The first ED+."""
