import pytest

from unspoof.errors import UnspoofError
from unspoof.systems.pretrained import load_layers


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    """PyTorch's threads spin, which is slow beside another test process."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The settings of a random wav2vec 2.0 with one layer, 16 wide and with 40 neurons."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 40, "num_attention_heads": 2}
    front = {"conv_dim": [16] * 3, "conv_kernel": [80, 3, 3], "conv_stride": [40, 4, 4]}
    config = transformers.Wav2Vec2Config(**sizes, **front, num_conv_pos_embeddings=16)
    transformers.AutoModel.from_config(config).save_pretrained(
        folder := tmp_path_factory.mktemp("tiny")
    )
    return {"pretrained": str(folder), "layers": 1}


@pytest.fixture
def quality():
    try:
        return load_layers("distillmos", 1).eval()
    except UnspoofError as error:
        pytest.skip(str(error))
