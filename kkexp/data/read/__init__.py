"""Read a file or a DataFrame into the values that are clustered. docs/files.md has the rules.

    source → RawTable → Roles → LoadedTable

Start at reader.py, which has the entry points and takes these steps in order:

1. source.py tells the formats apart, and gives a `RawTable` of named columns, without the titles
   and notes around them.
2. roles.py gives each column its role. columns.py converts those that are used, by the spellings
   in numbers.py and dates.py.
3. rows.py finds the totals, and refuses rows that are no points.

A `LoadedTable` has the values, and the `Reading` that records what was done (data/reading.py).
"""
