"""Which recipe finds the most duplicates at the target."""
