"""The flows on a stored folder: check, compare and show."""
