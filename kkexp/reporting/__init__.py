"""Runs to tables, and tables to files, figures, the check and the report."""
