"""`python -m featurizers_server` is the `featurizers` command."""

if __name__ == "__main__":  # a preview's process runs this file by its path, where no relative import works
    from .cli import main

    main()
