"""`python -m edlib`, the same as the `edlib` command."""

from edlib.cli import main

if __name__ == "__main__":
    main()
