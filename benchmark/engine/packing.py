"""Arrays and predictions as the bytes that the store keeps. docs/outputs.md has the format."""

import zlib
from collections.abc import Mapping

import msgspec
import numpy as np

from benchmark.data.dataset import Array
from benchmark.prediction import Prediction

# Scores for classes are exact up to this many, since a tie made by rounding would move an AUC.
MOST_EXACT_CELLS = 1 << 20

_decode = msgspec.msgpack.Decoder(dict[str, tuple[str, tuple[int, ...], bytes, bytes]]).decode


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Only each number's last byte, with its sign and magnitude, is worth compressing."""
    packed = {}
    for name, array in arrays.items():
        cells = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8)
        low, high = cells[:, :-1].T.tobytes(), _deflate(cells[:, -1].tobytes())
        packed[name] = array.dtype.str, array.shape, low, high
    return msgspec.msgpack.encode(packed)


def _deflate(content: bytes) -> bytes:
    """Such bytes are skewed and do not repeat in runs, so a search for runs would only cost."""
    deflater = zlib.compressobj(1, wbits=9, memLevel=4, strategy=zlib.Z_HUFFMAN_ONLY)
    return deflater.compress(content) + deflater.flush()


def unpack(content: bytes) -> dict[str, Array]:
    arrays = {}
    for name, (kind, shape, low, high) in _decode(content).items():
        planes = np.frombuffer(low + zlib.decompress(high), np.uint8)
        cells = planes.reshape(np.dtype(kind).itemsize, -1).T.copy()
        arrays[name] = cells.view(kind).reshape(shape)
    return arrays


def pack_prediction(prediction: Prediction, truth: Array) -> bytes:
    """Amounts are kept as single-precision errors, which stay exact to 7 digits however small."""
    arrays = prediction.given()
    if truth.dtype.kind == "f":
        if np.isnan(truth).any():  # rows to predict, whose truth is unknown
            return pack(arrays)
        arrays["errors"] = arrays.pop("values") - truth
        return pack({name: _single(part) for name, part in arrays.items()})
    labels = arrays.pop("values").astype(np.min_scalar_type(prediction.values.max(initial=0)))
    arrays = {name: a if a.size <= MOST_EXACT_CELLS else _single(a) for name, a in arrays.items()}
    return pack(arrays | {"values": labels})


def unpack_prediction(content: bytes, truth: Array) -> Prediction:
    arrays = unpack(content)
    values = truth + arrays.pop("errors") if "errors" in arrays else arrays.pop("values")
    return Prediction(values, **{name: part.astype(float) for name, part in arrays.items()})


def _single(values: Array) -> Array:
    largest = np.abs(values).max(initial=0)
    return values.astype(np.float32) if largest == 0 or 1e-25 < largest < 1e35 else values
