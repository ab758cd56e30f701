"""From matches to a clean-up: how files differ, their groups, and a person's choices."""
