"""Long work. A worker claims jobs from the database and runs each in a warm child process."""
