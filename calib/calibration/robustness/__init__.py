"""Measures which edits a recipe survives, on the user's own files and with no labels."""
