"""The tables of the F-max paper on public data, and a search for the best label-free pipeline."""
