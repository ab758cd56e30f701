"""The verifier of pictures: how well their aligned pixels agree, and what their files say."""
