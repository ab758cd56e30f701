"""A person's choices of what to keep and remove: how they are made, and checked before use."""
