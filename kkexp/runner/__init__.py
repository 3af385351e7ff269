"""From an experiment to its runs.

    Experiment → sweep.py → cells.py → execute.py → task.py → results.py

A cell is one dataset with one algorithm setting, and a run is one cell with one seed. sweep.py
lists the combinations of settings, and cells.py makes a checked `Plan` of them. execute.py cuts the
plan into tasks for the workers. algorithms.py, datasets.py and scores.py declare what is built in.
"""
