"""Works out each column's type, and how its numbers and dates are written."""
