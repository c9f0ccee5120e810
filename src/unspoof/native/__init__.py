"""Compiled code: Numba's kernels, and ONNX Runtime."""
