"""The `groups.csv` of a user's directory, which assigns each video to a person or scene."""

import csv
import re
import unicodedata
from pathlib import Path

from motionbook.data.datasets.common import read_lines

# Editors and browsers append suffixes and counters, and Windows hides the last suffix.
FILE_NAME_PATTERN = re.compile(r"(?i)groups\s*(\(\d+\))?(\.(csv|tsv|txt))+")
SPREADSHEET_NAME_PATTERN = re.compile(r"(?i)groups(\.csv)?\.(xlsx?|ods|numbers|rtf)")
DELIMITERS = ",;\t|"


def normalise_unicode(text: str) -> str:
    """Return `text` in NFC. macOS stores "é" in file names as two code points."""
    return unicodedata.normalize("NFC", text)


def canonicalise_names(names: list[str]) -> dict[str, str]:
    """Map each of `names` to the first of them that differs only in case or whitespace, with single spaces."""
    spellings: dict[str, str] = {}
    collapsed_names = {name: " ".join(name.split()) for name in names}
    return {name: spellings.setdefault(collapsed.casefold(), collapsed) for name, collapsed in collapsed_names.items()}


def find_groups_files(directory: Path, video_paths: list[Path]) -> list[Path]:
    """Return the outermost groups files in `directory` and in its subdirectories that lead to `video_paths`."""
    parents = {path.parent for path in video_paths if path != directory}
    ancestors = {directory / ancestor for parent in parents for ancestor in parent.relative_to(directory).parents}
    paths_by_directory: dict[Path, Path] = {}
    for ancestor in sorted(parents | ancestors):
        if paths_by_directory.keys().isdisjoint(ancestor.parents) and (path := _find_groups_file(ancestor)):
            paths_by_directory[ancestor] = path
    return list(paths_by_directory.values())


def read_groups(groups_paths: list[Path], directory: Path, video_names: list[str]) -> dict[str, str]:
    """Read the group of each of `video_names`, which are relative to `directory`. All must be listed."""
    groups: dict[str, str] = {}
    for path in groups_paths:
        prefix = normalise_unicode(path.parent.relative_to(directory).as_posix())
        for file_cell, group in _read_rows(path):
            name = Path(prefix, file_cell.replace("\\", "/")).as_posix()
            if groups.setdefault(name, group).casefold() != group.casefold():
                raise ValueError(f"Cannot read {path}: it assigns {name} to two groups, {groups[name]} and {group}.")
    missing_names = [name for name in video_names if name not in groups]
    if missing_names:
        raise ValueError(
            f"Cannot read {', '.join(map(str, groups_paths))}: it has no group for {missing_names[0]} "
            f"({len(missing_names)} missing in total). List each video by its path from that file's directory."
        )
    canonical_groups = canonicalise_names(list(groups.values()))
    return {name: canonical_groups[group] for name, group in groups.items()}


def _find_groups_file(directory: Path) -> Path | None:
    """Return the groups file in `directory`, if any. Raise ValueError if it is ambiguous or not a text file."""
    names = sorted(path.name for path in directory.iterdir())
    text_names = list(filter(FILE_NAME_PATTERN.fullmatch, names))
    spreadsheet_names = list(filter(SPREADSHEET_NAME_PATTERN.fullmatch, names))
    if len(text_names) > 1:
        raise ValueError(f"Cannot load {directory}: expected one groups file, got {', '.join(text_names)}.")
    if spreadsheet_names and not text_names:
        raise ValueError(f"Cannot read {directory / spreadsheet_names[0]}: export it as UTF-8 CSV, to groups.csv.")
    return directory / text_names[0] if text_names else None


def _read_rows(path: Path) -> list[tuple[str, str]]:
    """Return the non-empty (file, group) pairs below the header of the CSV file at `path`."""
    lines = [normalise_unicode(line) for line in read_lines(path)]
    for delimiter in DELIMITERS:
        try:
            rows = [
                [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            ]
        except csv.Error as error:
            raise ValueError(f"Cannot read {path}: expected a UTF-8 CSV file ({error}).") from error
        for header_index, row in enumerate(rows):
            columns = [cell.lower() for cell in row]
            if columns.count("file") == columns.count("group") == 1:
                return _select_columns(path, columns, rows[header_index + 1 :])
    raise ValueError(f"Cannot read {path}: expected a header with the columns file and group, in a UTF-8 CSV file.")


def _select_columns(path: Path, columns: list[str], rows: list[list[str]]) -> list[tuple[str, str]]:
    """Return the non-empty (file, group) pairs of `rows`, whose header in the file `path` is `columns`."""
    pairs = []
    for row in rows:
        if any(row[len(columns) :]):
            raise ValueError(
                f"Cannot read {path}: the row {row} has more cells than the header's {len(columns)}. "
                "Quote a value that contains the delimiter."
            )
        cells = dict(zip(columns, row, strict=False))
        if cells.get("file") and cells.get("group"):
            pairs.append((cells["file"], cells["group"]))
    return pairs
