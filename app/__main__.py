"""`python -m featurizers_server` is the `featurizers` command."""

from .cli import main

if __name__ == "__main__":
    main()
