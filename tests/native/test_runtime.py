import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from unspoof.errors import UnspoofError
from unspoof.native.runtime import Graph, read_onnx

WEIGHTS = np.array([1, 2, 3], np.float32)


def value(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [3])


def external(location):
    tensor = TensorProto(name="w", dims=[3], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    for key, text in {"location": location, "offset": "4", "length": "12"}.items():
        tensor.external_data.add(key=key, value=text)
    return tensor


def adder(place, location="weights.bin"):
    """x + w, with w in another file."""
    tensor, nodes, parts, functions = external(location), [], {}, []
    constant = helper.make_node("Constant", [], ["w"], value=tensor)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    if place == "initializer":
        parts["initializer"] = [tensor]
    elif place == "sparse":
        indices = numpy_helper.from_array(np.arange(3))
        parts["sparse_initializer"] = [helper.make_sparse_tensor(tensor, indices, [3])]
    elif place == "attribute":
        nodes = [constant]
    elif place == "function":
        functions = [helper.make_function("own", "Weights", [], ["w"], [constant], opsets[:1])]
        nodes = [helper.make_node("Weights", [], ["w"], domain="own")]
    else:
        branch = helper.make_graph([constant], "branch", [], [value("w")])
        parts["initializer"] = [numpy_helper.from_array(np.array(True), "yes")]
        nodes = [
            helper.make_node("If", ["yes"], ["chosen"], then_branch=branch, else_branch=branch)
        ]
    nodes.append(helper.make_node("Add", ["x", nodes[0].output[0] if nodes else "w"], ["y"]))
    graph = helper.make_graph(nodes, "adder", [value("x")], [value("y")], **parts)
    model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=8)
    return model.SerializeToString()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "weights.bin").write_bytes(b"skip" + WEIGHTS.tobytes() + b"more")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", ["initializer", "sparse", "attribute", "function", "subgraph"])
def test_external_weights_are_refused_on_load_and_embedded_on_import(folder, place):
    with pytest.raises(UnspoofError, match="names other files"):
        Graph(adder(place))
    (folder / "a.onnx").write_bytes(adder(place))
    content = read_onnx(folder / "a.onnx")
    (folder / "weights.bin").unlink()
    assert Graph(content)(np.ones(3, np.float32))[0].tolist() == [2, 3, 4]


def test_import_reads_only_whole_weights_in_the_graphs_folder(folder):
    (folder / "inner").mkdir()
    (folder / "inner/link.bin").symlink_to(folder / "weights.bin")
    (folder / "inner/short.bin").write_bytes(bytes(8))
    for location in "../weights.bin", str(folder / "weights.bin"), "link.bin", "no", "short.bin":
        (folder / "inner/a.onnx").write_bytes(adder("initializer", location))
        with pytest.raises(UnspoofError, match="cut off" if "short" in location else "its folder"):
            read_onnx(folder / "inner/a.onnx")


def test_a_graph_may_mention_a_location_that_is_no_file():
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        "g (float[3] location) => (float[3] y) { y = Neg(location) }"
    )
    assert Graph(model.SerializeToString())(WEIGHTS)[0].tolist() == [-1, -2, -3]


def test_several_inputs_are_given_by_name():
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        "g (float[3] x, float k) => (float[3] y) { y = Div(x, k) }"
    )
    outputs = Graph(model.SerializeToString())({"k": np.float32(2), "x": WEIGHTS})
    assert outputs[0].tolist() == [0.5, 1, 1.5]
