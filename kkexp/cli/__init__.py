"""The command line. main.py reads it, and chooses the application."""

from kkexp.cli.main import main, program

__all__ = ["main", "program"]
