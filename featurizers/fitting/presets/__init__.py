"""Presets: rules that look at a sample of each column and write ordinary steps."""
