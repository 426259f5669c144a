"""`python -m palmaug` is the `palmaug` command."""

from palmaug.cli import main

if __name__ == "__main__":
    main()
