"""Looking at data and versions: profiles, suggested steps, evaluation, drift and differences."""
