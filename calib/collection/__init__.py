"""A library's files: how they get into the store, and their matches."""
