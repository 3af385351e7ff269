"""`python -m kkexp`."""

from kkexp.cli import program

if __name__ == "__main__":
    program()
