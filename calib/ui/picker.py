"""The widget for choosing some of a library's files by eye."""

import json
import math
from contextlib import suppress
from pathlib import Path

from calib.calibration.tuning.examples import Examples
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.paths import write_text
from calib.errors import BadInput
from calib.regression.matrix import MAX_FILES
from calib.store.workspace import mark_as_output
from calib.text.wording import count_of, printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget

_PAGE = 16
_SUGGESTED_PAIRS = 3
_SUGGESTED_OTHERS = 2
# A video of this length is quick to copy, and has frames enough to trim.
_HANDY_SECONDS = 15


class Picker(Widget):
    """Some of a library's files, chosen by eye. `Library.pick` gives it.

    The library's next picker of the same sort starts from this one's choice.
    """

    def __init__(
        self, current: Snapshots, collection: Collection, reports: Path, *, single: bool
    ) -> None:
        super().__init__("picker", [self.state, self.toggle, self.clear], current)
        catalog = collection.catalog
        self._single = single
        self._root = catalog.settings.root
        self._paths = [file.path for file in catalog.files if file.hash]
        self._file = reports / f".picked-{collection.kind}{'' if single else 's'}.json"
        self._chosen = self._stored() or list(
            map(catalog.name, _suggested(collection, single=single))
        )

    @property
    def files(self) -> list[Path]:
        """The chosen files, with their whole paths."""
        return [self._root / path for path in self._chosen]

    def state(self, words: str = "", page: int = 0) -> Json:
        """One `page`, from 0, of the files whose paths have all the `words`."""
        wanted = words.casefold().split()
        found = [path for path in self._paths if all(word in path.casefold() for word in wanted)]
        pages = max(math.ceil(len(found) / _PAGE), 1)
        page = min(max(page, 0), pages - 1)
        return {
            "library": self.library,
            "summary": f"{count_of(len(self._chosen), 'file')} chosen",
            "single": self._single,
            "chosen": list(map(self._card, self._chosen)),
            "offered": list(map(self._card, found[page * _PAGE : (page + 1) * _PAGE])),
            "page": page,
            "pages": pages,
        }

    def toggle(self, words: str, page: int, file: int) -> Json:
        path = self.gallery.path(file)
        if self._single:
            self._chosen = [path]
        elif path in self._chosen:
            self._chosen.remove(path)
        elif len(self._chosen) < MAX_FILES:
            self._chosen.append(path)
        else:
            raise BadInput(f"A matrix takes at most {MAX_FILES} files.")
        self._store()
        return self.state(words, page)

    def clear(self, words: str, page: int) -> Json:
        self._chosen = []
        self._store()
        return self.state(words, page)

    def __repr__(self) -> str:
        return f"<Picker of {self.library}: {printable(', '.join(self._chosen))}>"

    def _stored(self) -> list[str]:
        """The files of the last choice that the library still has. A spoilt file gives none."""
        with suppress(OSError, ValueError, TypeError):
            held = set(self._paths)
            return [path for path in json.loads(self._file.read_bytes()) if path in held]
        return []

    def _store(self) -> None:
        mark_as_output(self._file.parent)
        write_text(self._file, json.dumps(self._chosen))

    def _card(self, path: str) -> Json:
        chosen = path in self._chosen
        return {"file": self.gallery.number(path), "name": printable(path), "chosen": chosen}


def _suggested(collection: Collection, *, single: bool) -> list[bytes]:
    """A few likely pairs of copies, and some other files to set beside them."""
    contents = sorted(collection.catalog.contents)
    files = collection.catalog.oldest
    if single:
        return [
            min(contents, key=lambda content: abs((files[content].seconds or 0) - _HANDY_SECONDS))
        ]
    chosen: list[bytes] = []
    for pair in Examples(collection, similar_is_same=False).surest():
        if set(chosen).isdisjoint(pair):
            chosen += pair
        if len(chosen) == 2 * _SUGGESTED_PAIRS:
            break
    return chosen + [content for content in contents if content not in chosen][:_SUGGESTED_OTHERS]
