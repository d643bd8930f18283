"""From an image to the numbers that describe it."""
