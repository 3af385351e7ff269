"""Read a file or a DataFrame into the values that are clustered. docs/files.md has the rules.

    source → Sheet → RawTable → Reading

Start at file.py, which has the entry points. Each step has its own files:

1. source.py tells the formats apart. text.py (with quotes.py) and workbook.py (with worksheet.py)
   give a `Sheet` (sheet.py), which is every cell by line. arff.py, frames.py and matrices.py (with
   variables.py) read formats that declare their columns, and so skip the next step.
2. header.py and layout.py remove the titles, notes and totals. That leaves a `RawTable` (table.py)
   of named columns.
3. columns.py (with identifiers.py) gives each column its role, or recorded.py takes the roles from
   a folder or a model. values.py converts the columns, with numbers.py, dates.py and categories.py.
4. rows.py checks the rows. The result is a `Reading` (reading.py), which experiment.py can turn
   into a `Dataset`.

Four words recur. A "line" counts from 1, as in an editor, and a column's "position" from 0. A
"doubt" is a warning that something may have been misread. The "form" of a source is its format,
separator, encoding and the like.
"""
