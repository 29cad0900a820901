"""What every other layer shares: settings, problems, logs, names and documents."""
