"""Groups of suspected duplicates: who represents each, and which of its files are spare."""
