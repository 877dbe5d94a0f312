"""Every test here needs llama.cpp's server, at the path in LLAMA_SERVER."""

import functools
import os

import pytest

from llama_server import LlamaServer
from tests.e2e.conftest import (  # noqa: F401
    _built_adapter,
    cluster,
    control_plane_programs,
    install,
    namespace,
    new_adapter,
)
from tiny_model import tiny_model


@pytest.fixture(scope="session")
def new_server(tmp_path_factory):
    """Takes `LlamaServer`'s arguments but the first two."""
    program = os.environ.get("LLAMA_SERVER")
    if not program:
        pytest.skip(
            "LLAMA_SERVER is not set: scripts/test.sh --all installs the server and sets it"
        )
    model = tmp_path_factory.mktemp("llama") / "tiny.gguf"
    model.write_bytes(tiny_model())
    return functools.partial(LlamaServer, program, model)
