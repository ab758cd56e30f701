"""A verifier gives each proposed pair a similarity, which a rule's cutoff then judges."""
