"""Output folders: writing one whole, opening one again, and judging whether it holds."""
