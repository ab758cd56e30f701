"""Says whether an exported rule is current, outdated or refuted."""
