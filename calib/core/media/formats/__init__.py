"""The picture formats, and the corners of formats, that Pillow does not read by itself."""
