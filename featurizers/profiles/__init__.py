"""What each input looked like in training."""
