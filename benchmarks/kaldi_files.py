"""Our models in Kaldi's binary formats, so that both compute the same thing."""

import struct

import numpy as np

# Kaldi keeps the UBM's means in T's first column, whose latent value has this prior mean.
PRIOR_OFFSET = 100.0


def _integer(value: int) -> bytes:
    return struct.pack("<bi", 4, value)


def _array(kind: str, values) -> bytes:
    values = np.asarray(values, {"F": "<f4", "D": "<f8"}[kind[0]])
    return f"{kind} ".encode() + b"".join(map(_integer, values.shape)) + values.tobytes()


def gmm_bytes(gmm) -> bytes:
    return (
        b"\0B<DiagGMM> <WEIGHTS> "
        + _array("FV", gmm.weights)
        + b"<MEANS_INVVARS> "
        + _array("FM", gmm.means / gmm.variances)
        + b"<INV_VARS> "
        + _array("FM", 1 / gmm.variances)
        + b"</DiagGMM> "
    )


def read_gmm_means(content: bytes, shape):
    def matrix(token):
        start = content.index(token) + len(token) + len(_array("FM", np.empty((0, 0))))
        return np.frombuffer(content, "<f4", np.prod(shape), start).reshape(shape)

    return matrix(b"<MEANS_INVVARS> ") / matrix(b"<INV_VARS> ")


def with_means_column(gmm, matrix):
    """A whitened T that Kaldi's model can express."""
    matrix = matrix.copy()
    matrix[:, :, 0] = gmm.means / np.sqrt(gmm.variances) / PRIOR_OFFSET
    return matrix


def extractor_bytes(gmm, matrix) -> bytes:
    size = gmm.means.shape[1]
    precisions = (np.diag(1 / variances)[np.tril_indices(size)] for variances in gmm.variances)
    return (
        b"\0B<IvectorExtractor> <w> "
        + _array("DM", np.empty((0, 0)))
        + b"<w_vec> "
        + _array("DV", gmm.weights)
        + b"<M> "
        + _integer(len(matrix))
        + b"".join(_array("DM", block) for block in matrix * np.sqrt(gmm.variances)[:, :, None])
        + b"<SigmaInv> "
        + b"".join(b"DP " + _integer(size) + triangle.tobytes() for triangle in precisions)
        + b"<IvectorOffset> "
        + struct.pack("<bd", 8, PRIOR_OFFSET)
        + b"</IvectorExtractor> "
    )
