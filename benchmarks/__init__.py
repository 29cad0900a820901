"""Benchmarks. Run them as modules from the top of the checkout: `python -m benchmarks`."""
