"""How a study's work is divided, cached and shared out. Nothing here changes a result."""
