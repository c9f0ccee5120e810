"""A range of a file's bytes, read only on demand."""

import os
from dataclasses import dataclass
from typing import BinaryIO

# FFmpeg rejects the sizes that it writes itself when it pipes AIFF or W64.
_UNSTATED_SIZES = {
    b"FORM\0\0\0\0": b"FORM\x7f\xff\0\0",
    b"SSND\0\0\0\0": b"SSND\x7f\0\0\0",
    b"\xdb\x8a\xff\xff\xff\xff\xff\xff\xff\x7f": b"\xdb\x8a\0\0\0\0\0\1\0\0",
}


@dataclass(slots=True)
class Range:
    """It is sliced as bytes are."""

    file: BinaryIO
    start: int
    stop: int

    @classmethod
    def of(cls, file: BinaryIO) -> "Range":
        return cls(file, 0, file.seek(0, os.SEEK_END))

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, bounds: slice) -> "Range":
        start, stop, _ = bounds.indices(len(self))
        return Range(self.file, self.start + start, self.start + max(start, stop))

    def read(self, position: int, count: int) -> bytes:
        if position >= len(self):
            return b""
        self.file.seek(self.start + position)
        return self.file.read(min(count, len(self) - position))


class Reader:
    """A range as a file of its own, for FFmpeg. Told a `size` of 0, it is as a pipe."""

    def __init__(self, data: Range, size: int | None = None) -> None:
        self._data, self._size, self._position = data, len(data) if size is None else size, 0

    def read(self, count: int) -> bytes:
        content = self._data.read(self._position, count)
        if not self._position and content.startswith((b"FORM", b"riff")):
            for unstated, large in _UNSTATED_SIZES.items():
                content = content.replace(unstated, large, 1)
        self._position += len(content)
        return content

    def seekable(self) -> bool:
        return self._size > 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (target := (0, self._position, self._size)[whence] + offset) < 0:
            return -1
        self._position = target
        return target

    def tell(self) -> int:
        return self._position
