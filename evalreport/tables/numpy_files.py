"""`.npy` and `.npz` files. Pickles are never loaded."""

import zipfile
from pathlib import Path
from statistics import mode

import numpy as np

from evalreport.errors import EvalReportError, quoted
from evalreport.tables import grid
from evalreport.tables.cells import Arrow, from_numpy, plain
from evalreport.tables.lists import matrix_columns
from evalreport.tables.parts import reading
from evalreport.tables.table import Table
from evalreport.text import folded
from evalreport.truth import Array

_PLAIN = "Save an array of numbers or strings, with one or two dimensions."


def _is_plain(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> bool:
    return len(shape) in (1, 2) and 0 not in shape[1:] and dtype.kind in "biufUSMm"


def read_npy(name: str, path: Path) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:
        raise EvalReportError(
            f"{name}: this is not a plain .npy array, and pickled objects are never loaded. Save numbers or strings."
        ) from None
    if not isinstance(array, np.ndarray) or not _is_plain(array.shape, array.dtype):
        raise EvalReportError(f"{name}: this is not a plain array. {_PLAIN}")
    length = len(array)

    def mapped() -> list[Array]:
        """Anew for each read, or the file's pages would count as our memory to the end."""
        with reading(name):
            return [np.asarray(np.load(path, mmap_mode="r", allow_pickle=False)).reshape(length, -1 if length else 1)]

    names, column = matrix_columns(mapped)
    return Table(name, names, lambda positions, numeric: list(map(column, positions)), length)


def _length(archive: zipfile.ZipFile, member: str) -> int | None:
    """From the array's header alone. None unless it is plain."""
    with archive.open(member) as file:
        try:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            shape, _, dtype = read(file)
        except ValueError:
            return None
    return shape[0] if _is_plain(shape, dtype) else None


def read_npz(name: str, path: Path, wanted: grid.Wanted) -> Table:
    """The arrays in use settle the length. Others that do not fit it are left out."""
    with zipfile.ZipFile(path) as archive:
        lengths = {member.removesuffix(".npy"): _length(archive, member) for member in archive.namelist()}
    used = [key for key in lengths if wanted(folded(key))]
    usable = [length for key in used if (length := lengths[key])] or list(filter(None, lengths.values()))
    if not usable:
        raise EvalReportError(f"{name} holds no plain array, and pickled objects are never loaded. {_PLAIN}")
    length = mode(usable)
    keys = [key for key in lengths if lengths[key] == length or key in used]

    def column(key: str) -> Arrow:
        if lengths[key] is None:
            raise EvalReportError(f"{name}: {quoted(key)} is not plain, and pickled objects are never loaded. {_PLAIN}")
        if lengths[key] != length:
            other = next(other for other in (*used, *keys) if lengths[other] == length)
            raise EvalReportError(
                f"{name}: {quoted(key)} has {lengths[key]:,} rows, but {quoted(other)} has {length:,}. "
                "Save arrays of one length."
            )
        with reading(name), np.load(path, allow_pickle=False) as arrays:
            return plain(from_numpy(arrays[key]))

    names = [key.strip() for key in keys]
    return Table(name, names, lambda positions, numeric: [column(keys[at]) for at in positions], length)
