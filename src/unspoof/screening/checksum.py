"""The checksum of a stored file's contents. It is part of the format, so it must not change."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from unspoof.compute import Arrays


def checksum(header: Mapping[str, Any], arrays: Arrays) -> str:
    shapes = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    state = hashlib.sha256(json.dumps([header, shapes], sort_keys=True).encode())
    for name in sorted(arrays):
        state.update(np.ascontiguousarray(arrays[name]).data)
    return state.hexdigest()
