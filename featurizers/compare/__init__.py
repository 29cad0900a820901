"""How one version differs from another, and how new rows differ from the training rows."""
