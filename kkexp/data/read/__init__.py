"""From a file or a DataFrame to the values that are clustered. docs/files.md has the rules.

    source → Sheet → RawTable → Reading

A `Sheet` (sheet.py) is every cell of a text file or a workbook. A `RawTable` (table.py) is the
rows of data among them, as named columns; formats that declare their columns give one directly.
A `Reading` (reading.py) has the chosen columns as numbers or text, and the facts about all that
was left out. Start at file.py, which has the entry points.
"""
