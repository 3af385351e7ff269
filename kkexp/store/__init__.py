"""The form of an output folder: writing one, and reading one back."""
