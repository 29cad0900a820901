"""Names the features that fitted steps give, and joins the steps into one program."""
