"""Rewrite Silero VAD's graph for speed, and race the two: speech_graph.py PUBLISHED OURS.

Its convolutions are over four positions or fewer, which ONNX Runtime takes a step at a time.
Here each is one matrix product over all steps, with the same weights.
"""

import sys
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from timing import Row, agreement, race

from unspoof.native.runtime import Graph

WINDOW, STRIDES = 256, (1, 2, 2, 1)


def rewritten(published):
    weights = {each.name: numpy_helper.to_array(each) for each in published.graph.initializer}
    nodes, constants, names = [], [], (f"v{index}" for index in count())

    def named(value):
        if isinstance(value, str):
            return value
        constants.append(numpy_helper.from_array(np.asarray(value, order="C"), next(names)))
        return constants[-1].name

    def apply(kind, *inputs, outputs=None, **attributes):
        outputs = outputs or [next(names)]
        nodes.append(helper.make_node(kind, list(map(named, inputs)), outputs, **attributes))
        return outputs[0]

    def columns(values, start, stop):
        return apply("Slice", values, [start], [stop], [1])

    padded = apply("Pad", "input", [0, 0, 0, 64], mode="reflect")
    frames = [columns(padded, start, start + WINDOW) for start in range(0, 512, WINDOW // 2)]
    frames = apply("Reshape", apply("Concat", *frames, axis=1), [-1, WINDOW])
    bases = np.split(weights["stft.forward_basis_buffer"][:, 0], 2)
    parts = [apply("MatMul", frames, basis.T) for basis in bases]
    values = apply("Sqrt", apply("Add", *(apply("Mul", part, part) for part in parts)))

    length = 4
    for layer, stride in enumerate(STRIDES):
        kernel, bias = (weights[f"encoder.{layer}.{name}"] for name in ("weight", "bias"))
        width = kernel.shape[1]
        row = apply("Pad", apply("Reshape", values, [-1, length * width]), [0, width, 0, width])
        patches = [columns(row, at * width, (at + 3) * width) for at in range(0, length, stride)]
        stacked = apply("Reshape", apply("Concat", *patches, axis=1), [-1, 3 * width])
        values = apply("Relu", apply("Gemm", stacked, kernel.T.reshape(3 * width, -1), bias))
        length = len(patches)

    (lstm,) = (node for node in published.graph.node if node.op_type == "LSTM")
    inputs = apply("Reshape", values, [-1, 1, 128]), *map(weights.get, lstm.input[1:4])
    states = apply("LSTM", *inputs, "", "h", "c", outputs=["states", "hn", "cn"], hidden_size=128)
    states = apply("Relu", apply("Reshape", states, [-1, 128]))
    logits = apply("Gemm", states, weights["output.weight"][0], weights["output.bias"])
    apply("Reshape", apply("Sigmoid", logits), [-1], outputs=["speech_probs"])
    graph = helper.make_graph(
        nodes, "silero-vad", published.graph.input, published.graph.output, constants
    )
    return helper.make_model(
        graph, opset_imports=published.opset_import, ir_version=published.ir_version
    )


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    graphs = rewritten(onnx.load(source)).SerializeToString(), source.read_bytes()
    time, state = np.arange(100 * 576) / 16000, np.zeros((1, 1, 128), np.float32)
    buzz = 0.1 * ((120 * time + 10 * np.sin(9 * time)) % 1) * np.sin(12 * time) ** 2
    steps = {"input": buzz.reshape(100, -1).astype(np.float32), "h": state, "c": state}
    times, results = race(*(partial(Graph(graph), steps) for graph in graphs), rounds=50)
    same = agreement(*(np.concatenate(outputs, axis=None) for outputs in results), 1e-4)
    print(Row.HEADER, Row("Silero VAD, 100 steps", "As published", *times, note=same), sep="\n")
    target.write_bytes(graphs[0])
