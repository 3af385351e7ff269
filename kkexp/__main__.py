"""`python -m kkexp`."""

from kkexp.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
