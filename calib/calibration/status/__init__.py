"""Where a library stands, and whether its config is current, outdated or refuted."""
