"""Label tables: which column is which, and which image each row is about."""

import functools
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fairage.data.files import IMAGE_SUFFIXES
from fairage.data.settings import Column
from fairage.data.tables import plain

# The usual headers, as `plain` leaves them. Of two that a table has, the earlier here is used.
HEADERS: dict[Column, tuple[str, ...]] = {
    "file": (
        *("file", "file name", "filename", "file path", "filepath", "image path", "img path"),
        *("path", "image", "image name", "image file", "img", "img name", "photo", "picture"),
        *("image number", "image id", "file id", "name", "id"),
    ),
    "age": ("age", "age years", "years", "age group", "age band", "age range", "age bracket"),
    "gender": ("gender", "sex", "perceived gender"),
    "race": ("race", "perceived race", "ethnicity", "race ethnicity", "ethnic group"),
    "person": ("person", "person id", "identity", "identity id", "subject", "subject id"),
    "split": ("split", "partition", "subset"),
}
_IMAGE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$")
_ABSOLUTE = re.compile(r"[a-z][a-z0-9]*:/|/")


def label_columns(header: Sequence[str], own_names: Mapping[Column, str]) -> dict[str, int]:
    """The place of each known column. `own_names` maps a role in HEADERS to the user's header."""
    return header_places(header, HEADERS, own_names)


def header_places[Role: str](
    header: Sequence[str], headers: Mapping[Role, Sequence[str]], own_names: Mapping[Role, str]
) -> dict[str, int]:
    cells = [_header_words(cell) for cell in header]
    places: dict[str, int] = {}
    for role, names in headers.items():
        own = [_header_words(own_names[role])] if role in own_names else []
        if name := next((name for name in (*own, *map(_header_words, names)) if name in cells), ""):
            if cells.count(name) > 1:
                raise ValueError(f"it has two columns named {header[cells.index(name)]!r}")
            places[role] = cells.index(name)
    return places


def table_columns(row: Sequence[str], own_names: Mapping[Column, str]) -> dict[str, int]:
    """`label_columns`, if the row is a label table's header: it names a file and a label."""
    places = label_columns(row, own_names)
    return places if "file" in places and len(places) > 1 else {}


@functools.lru_cache(maxsize=1024)
def _header_words(cell: str) -> str:
    """Without spacing, marks and a unit in brackets: `# File name:` and `Age (years)` are known."""
    return re.sub(r"\(.*\)|\[.*\]|\W", "", plain(cell))


class FileFinder:
    """Finds images by the paths that tables give: in any letter case, with either slash."""

    def __init__(self, paths: Mapping[int, str]) -> None:
        """`paths` maps each image's number to its path, led by its source's name."""
        self.paths = {number: _tidy(path) for number, path in paths.items()}
        self.by_ending: dict[str, list[int]] = defaultdict(list)
        for number, path in self.paths.items():
            for ending in _endings(_loose(path)):
                self.by_ending[ending].append(number)

    def find(self, written: str, table_folder: str) -> list[int]:
        """The images that `written` may mean. More than one: the row is ambiguous."""
        path = _tidy(written)
        endings = _endings(_loose(path))
        beside_table = _loose(posixpath.normpath(f"{_tidy(table_folder)}/{path}"))
        found = self.by_ending.get(beside_table) or self.by_ending.get(endings[0], [])
        for ending in endings[1:]:
            # Leading folders may be left off only if they lie above the source, as those of
            # another computer do. Otherwise val/1.jpg would find train/1.jpg.
            found = found or [
                number
                for number in self.by_ending.get(ending, [])
                if _ABSOLUTE.match(path) or _loose(self.paths[number]) == ending
            ]
        name = path.rpartition("/")[2]
        return [number for number in found if self.paths[number].endswith(f"/{name}")] or found


def _tidy(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")


def _loose(path: str) -> str:
    """Without the suffix or leading zeros: FFHQ-Aging's row 7 is about 00007.png."""
    *folders, name = [part for part in path.split("/") if part not in ("", ".", "..")] or [""]
    stem = _IMAGE_SUFFIX.sub("", name)
    return "/".join([*folders, stem.lstrip("0") or "0" if stem.isdigit() else stem])


def _endings(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
