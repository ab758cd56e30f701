"""A file as it is on its disk now, and all that would be lost or cut loose with it."""
