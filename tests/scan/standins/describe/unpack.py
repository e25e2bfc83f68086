"""Unpacks an image with the system's liblz4 and libzstd, which cuprobe needs to build anyway."""

import ctypes

_lz4, _zstd = ctypes.CDLL("liblz4.so.1"), ctypes.CDLL("libzstd.so.1")
_zstd.ZSTD_decompress.restype = ctypes.c_ssize_t


def unpack(packed: memoryview, packing: str, size: int) -> bytes:
    """Empty if it is scrambled, as some of NVIDIA's own images are."""
    if packing == "none":
        return bytes(packed)
    plain = ctypes.create_string_buffer(size)
    if packing == "lz4":
        length = _lz4.LZ4_decompress_safe(bytes(packed), plain, len(packed), size)
    else:
        sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(packed))
        length = _zstd.ZSTD_decompress(plain, sizes[0], bytes(packed), sizes[1])
    return ctypes.string_at(plain, max(length, 0))
