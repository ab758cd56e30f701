"""The recipes for videos."""
