"""How the fingerprints of one recipe are laid out, and how far apart two of them are."""
