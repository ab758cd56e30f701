"""The rule that decides whether two files match, and the config that holds it."""
