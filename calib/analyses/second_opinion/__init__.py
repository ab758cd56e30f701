"""How many duplicates a recipe misses outright."""
