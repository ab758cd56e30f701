"""Labels, the session that asks for them, and the answers that look like slips."""
