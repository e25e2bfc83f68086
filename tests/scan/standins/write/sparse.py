"""Bytes with holes, so that a file of a gigabyte takes a few kilobytes of disk."""

import os


class Sparse:
    def __init__(self, *pieces):
        self.pieces: list[bytes | int] = []
        self.size = 0
        self.add(*pieces)

    def add(self, *pieces) -> None:
        """Each is bytes, another Sparse, or a number of zeros."""
        for piece in pieces:
            if isinstance(piece, Sparse):
                self.add(*piece.pieces)
            else:
                self.pieces.append(piece)
                self.size += piece if isinstance(piece, int) else len(piece)

    def align(self, multiple: int) -> int:
        self.add(-self.size % multiple)
        return self.size

    def __bytes__(self) -> bytes:
        return b"".join(map(bytes, self.pieces))

    def save(self, path) -> None:
        with open(path, "wb") as file:
            for piece in self.pieces:
                file.seek(piece, os.SEEK_CUR) if isinstance(piece, int) else file.write(piece)
            file.truncate()
