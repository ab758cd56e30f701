"""Edits and footage made in code, for the sample library and for trials."""
