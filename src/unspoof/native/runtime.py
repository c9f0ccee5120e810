"""ONNX graphs, run so that they read no file and send nothing away."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike

# Read when ONNX Runtime is imported, here or in a child process: see the Privacy.md in its wheel.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Content = NDArray[np.uint8]

_MOST_BYTES = 2**31 - 1  # Of one protobuf message.
_GPU = "CUDAExecutionProvider"


class Graph:
    """An ONNX graph, run on one thread or on a GPU; workers supply the parallelism."""

    def __init__(self, content: Content | bytes, device: str = "cpu") -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable.
        serialised = content if isinstance(content, bytes) else content.tobytes()
        # A tensor names its file under this key, so few graphs need the slow import of `onnx`.
        if b"location" in serialised and any(_external_tensors(_parse(serialised))):
            raise UnspoofError(
                "the ONNX graph names other files for its weights, and these are never read; "
                "train again from the .onnx file, with its data beside it"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # It would keep a plan for every length of input.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        providers: list[Any] = ["CPUExecutionProvider"]
        if device != "cpu":
            gpu = {"device_id": device.partition(":")[2] or 0, "use_tf32": 0}
            providers.insert(0, (_GPU, gpu | {"cudnn_conv_algo_search": "HEURISTIC"}))
        with _onnx_errors():
            self.session = onnxruntime.InferenceSession(serialised, options, providers=providers)
            self.inputs = self.session.get_inputs()
            self.input = self.inputs[0]
        if device != "cpu" and _GPU not in self.session.get_providers():
            raise UnspoofError(f"ONNX Runtime cannot start on '{device}'; check its CUDA libraries")

    def __call__(self, values: NDArray[Any] | Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """Every output, given the only input, or all inputs by name."""
        named = values if isinstance(values, Mapping) else {self.input.name: values}
        feed = {name: np.asarray(value, order="C") for name, value in named.items()}
        with _onnx_errors():
            return self.session.run(None, feed)


def has_gpu_build() -> bool:
    """Whether the installed ONNX Runtime is `onnxruntime-gpu`."""
    import onnxruntime

    return _GPU in onnxruntime.get_available_providers()


def as_array(content: bytes) -> Content:
    return np.frombuffer(content, np.uint8)


def read_onnx(path: PathLike) -> Content:
    """An ONNX file, with any weights that it keeps in files beside it embedded."""
    path = Path(path)
    content = path.read_bytes()
    model, size = _parse(content), len(content)
    tensors = list(_external_tensors(model))
    for tensor in tensors:
        tensor.raw_data = _weights(path, {each.key: each.value for each in tensor.external_data})
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
        size += len(tensor.raw_data)
        if size > _MOST_BYTES:
            raise UnspoofError(f"{path} has over 2 GB of weights, which one graph cannot hold")
    return as_array(model.SerializeToString() if tensors else content)


def _weights(model: Path, place: dict[str, str]) -> bytes:
    file = model.parent / place.get("location", "")
    # A download cache links the graph and its data to one other folder.
    folders = model.parent.resolve(), model.resolve().parent
    if not (file.is_file() and any(map(file.resolve().is_relative_to, folders))):
        raise UnspoofError(f"{model} keeps weights in {file}, which must be a file in its folder")
    size = file.stat().st_size
    with _onnx_errors():
        offset = int(place.get("offset", 0))
        length = int(place.get("length", 0)) or size - offset
    if not 0 <= offset <= offset + length <= size:
        raise UnspoofError(f"{file} is cut off: it lacks weights that {model} needs")
    with file.open("rb") as data:
        data.seek(offset)
        return data.read(length)


def _external_tensors(message: Any) -> Iterator[Any]:
    """Wherever they are: the walk in `onnx.external_data_helper` misses sparse tensors."""
    if message.DESCRIPTOR.name == "TensorProto" and message.data_location:
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _external_tensors(child)


def _parse(content: bytes) -> Any:
    import onnx

    with _onnx_errors():
        return onnx.load_from_string(content)


@contextmanager
def _onnx_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise UnspoofError(f"cannot run the ONNX graph: {' '.join(str(error).split())}") from error
