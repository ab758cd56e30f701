"""A list of paths and embeddings, whichever model made them."""

from calib.io.embedding_lists import read_embeddings
from calib.io.tools.terms import Request
from calib.search.image.vectors import VECTOR
from calib.store.imported import Imported


def read(request: Request) -> Imported:
    return read_as("embeddings", request)


def read_as(maker: str, request: Request) -> Imported:
    found = read_embeddings(request.file, request.root)
    dimensions = len(next(filter(None, found.values()))) // VECTOR.itemsize
    return Imported(found, "the table gives no embedding", f"{maker}-{dimensions}")
