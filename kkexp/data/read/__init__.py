"""Bytes to a table: the sheet, its layout, its numbers and its columns."""
