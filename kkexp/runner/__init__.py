"""The experiment runner: overrides → Experiment → cells → runs → tables → folder.

A cell is one dataset with one algorithm setting, and a run is one cell with one seed. run.py has
the whole flow, from top to bottom.
"""
