"""Loading other people's networks with transformers, by Hugging Face name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unspoof.errors import UnspoofError, require

# Plain attention traces into ONNX, and no code from a model's repository is run.
LOADING = {"attn_implementation": "eager", "trust_remote_code": False, "dtype": "float32"}


@contextmanager
def transformers_for(source: str) -> Iterator[Any]:
    """The transformers module, quiet, with its failures to load `source` told in one line."""
    transformers = require("transformers", "networks")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise UnspoofError(f"cannot load {source}: {str(error).strip().splitlines()[0]}") from error
