"""A range of a file's bytes, read only on demand."""

import os


class Range:
    """Bytes of `source`, which is a file's content or its path. It is sliced as bytes are."""

    def __init__(self, source: bytes | str, start: int, stop: int) -> None:
        self._source, self._start, self._stop = source, start, stop

    def __len__(self) -> int:
        return self._stop - self._start

    def __getitem__(self, bounds: slice) -> "Range":
        start, stop, _ = bounds.indices(len(self))
        return Range(self._source, self._start + start, self._start + max(start, stop))

    def __bytes__(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source[self._start : self._stop]
        with open(self._source, "rb", buffering=0) as file:  # noqa: PTH123
            file.seek(self._start)
            return file.read(len(self))


class Reader:
    """A range as a file of its own, for FFmpeg. With a `size` of 0, it is like a pipe."""

    def __init__(self, data: Range, size: int) -> None:
        self._data, self._size, self._position = data, size, 0

    def read(self, count: int) -> bytes:
        content = bytes(self._data[self._position : self._position + count])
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
