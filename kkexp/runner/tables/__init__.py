"""Runs to tables: a row for each cell, or a pivot."""
