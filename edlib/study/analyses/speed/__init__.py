"""The measurements of the speed notebook. The peers need the `peers` extra."""
