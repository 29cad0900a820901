"""Array routines that give a row the same bits alone and in any batch."""
