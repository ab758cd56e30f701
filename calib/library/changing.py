"""The library's calls that add and remove single files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from calib.collection.adding import Key, add_uploads, remove_files
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.inputs import Input, is_list_of_hashes
from calib.errors import BadInput

if TYPE_CHECKING:
    from calib.library import Library


@overload
def add(self: "Library", file: Input, *, path: Key | None = ...) -> Fingerprint: ...
@overload
def add(self: "Library", file: Sequence[Input], *, path: list[Key]) -> list[Fingerprint]: ...
def add(
    self: "Library", file: Input | Sequence[Input], *, path: Key | list[Key] | None = None
) -> Fingerprint | list[Fingerprint]:
    """Add a picture or a video to the library, and return its fingerprint.

    It is on disk when the call returns, and every later `lookup` finds it, in any process. It
    counts as newer than all the files before it. Any thread may call this.

    A file that is at that path gives way to it, and the old file's labels do not pass to the new
    one. Adding the same file again changes nothing. A scan keeps an added file that is not in its
    folders.

    Parameters
    ----------
    file
        Anything that `Config.matches` takes. A list of hashes is a video's frames. To add many
        files at once, all or none, give a list of them and a list of paths. It then returns a list.
    path
        The name that the library knows it by, such as its key in your bucket. For a file on disk,
        the default is its path.

    Examples
    --------
    >>> uploads = calib.from_hashes({}, recipe="phash", store="uploads.sqlite")
    >>> cat = uploads.add("cat.jpg", path="anna/1")
    >>> uploads.lookup("cat-copy.jpg", th=10).path.tolist()
    ['anna/1']
    """
    files: Any = file
    if isinstance(path, list | tuple):
        if not isinstance(files, list | tuple) or len(files) != len(path):
            raise BadInput(f"There are {len(path):,} paths. Give a list of as many files.")
        return add_uploads(self._database, files, path)
    if path is None and isinstance(files, list | tuple) and not is_list_of_hashes(files):
        return add_uploads(self._database, files, [None] * len(files))
    return add_uploads(self._database, [files], [path])[0]


def remove(self: "Library", path: Key | Sequence[Key], *, missing_ok: bool = False) -> int:
    """Take files out of the library, and return their number. No file on disk is touched.

    The change is on disk when the call returns. Their labels are kept, and hold again if the same
    files come back. A scan brings back any that are still in its folders.

    Parameters
    ----------
    path
        A path as `files` lists it, or a list of them.
    missing_ok
        Whether to pass over a path that the library lacks. If not, nothing is removed, and it
        raises `BadInput`.

    Examples
    --------
    >>> hashes = calib.from_hashes({"a": "9f8e7d6c5b4a3928"}, store="removal.sqlite")
    >>> hashes.remove("a"), hashes.remove("a", missing_ok=True)
    (1, 0)
    """
    paths: Any = path
    is_one = isinstance(path, str | bytes) or not hasattr(path, "__iter__")
    return remove_files(self._database, [paths] if is_one else list(paths), missing_ok=missing_ok)
