"""The recipes for pictures."""
