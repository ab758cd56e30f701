"""The verifier of videos: the share of one's frames that is found in the other."""
