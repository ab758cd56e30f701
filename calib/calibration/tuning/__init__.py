"""Which threshold meets the target, and how sure that is."""
