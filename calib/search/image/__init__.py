"""The distance between two pictures, and the indexes that find the near ones."""
