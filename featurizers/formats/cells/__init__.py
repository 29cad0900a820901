"""What a cell means, one at a time and by whole columns."""
