"""The routes under /ui, a module for each group of pages."""
