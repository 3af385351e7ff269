"""Facts for a person: grids, LaTeX, figure style, pages and translation."""
