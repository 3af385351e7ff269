"""Choosing without labels: candidates, evidence and the choice. Arrays in, facts out."""
