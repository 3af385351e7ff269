"""An experiment's figures. `kinds.py` lists them, and says which cells each shows."""
