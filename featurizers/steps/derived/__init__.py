"""New columns worked out from others, so that no code outside the version has to."""
