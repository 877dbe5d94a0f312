"""A llama of random weights, under 500 KB, in version 3 of the GGUF format.

It talks nonsense, but the server schedules and counts its requests as it would any model's.
"""

import math
import random
import struct

WIDTH, FEED_FORWARD, BLOCKS = 64, 128, 2
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
UNKNOWN, CONTROL, BYTE = 2, 3, 6  # Types of token.

# GGUF's types of value, and its one type of tensor that is used here.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
F32_TENSOR = 0
ALIGNMENT = 32

KEYS = {
    "general.architecture": (STRING, "llama"),
    "llama.context_length": (UINT32, 2**20),
    "llama.embedding_length": (UINT32, WIDTH),
    "llama.block_count": (UINT32, BLOCKS),
    "llama.feed_forward_length": (UINT32, FEED_FORWARD),
    "llama.attention.head_count": (UINT32, 4),
    "llama.attention.layer_norm_rms_epsilon": (FLOAT32, 1e-5),
    "tokenizer.ggml.model": (STRING, "llama"),
    "tokenizer.ggml.tokens": (STRING, TOKENS),
    "tokenizer.ggml.token_type": (INT32, [UNKNOWN, CONTROL, CONTROL] + [BYTE] * 256),
}
BLOCK_SHAPES = {
    "attn_norm": [WIDTH],
    "attn_q": [WIDTH, WIDTH],
    "attn_k": [WIDTH, WIDTH],
    "attn_v": [WIDTH, WIDTH],
    "attn_output": [WIDTH, WIDTH],
    "ffn_norm": [WIDTH],
    "ffn_gate": [WIDTH, FEED_FORWARD],
    "ffn_up": [WIDTH, FEED_FORWARD],
    "ffn_down": [FEED_FORWARD, WIDTH],
}
SHAPES = {
    "token_embd": [WIDTH, len(TOKENS)],
    "output": [WIDTH, len(TOKENS)],
    "output_norm": [WIDTH],
    **{f"blk.{n}.{name}": shape for n in range(BLOCKS) for name, shape in BLOCK_SHAPES.items()},
}


def tiny_model():
    """The file's bytes, which are the same each time."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(SHAPES), len(KEYS))
    for key, (kind, value) in KEYS.items():
        head += _encoded(STRING, key) + _typed(kind, value)

    draw = random.Random(0)
    data = b""
    for name, shape in SHAPES.items():
        head += _encoded(STRING, f"{name}.weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, F32_TENSOR, len(data))
        count = math.prod(shape)
        weights = [1 if name.endswith("norm") else draw.uniform(-0.05, 0.05) for _ in range(count)]
        data += _aligned(struct.pack(f"<{count}f", *weights))
    return _aligned(head) + data


def _typed(kind, value):
    if isinstance(value, list):
        items = b"".join(_encoded(kind, each) for each in value)
        return struct.pack("<IIQ", ARRAY, kind, len(value)) + items
    return struct.pack("<I", kind) + _encoded(kind, value)


def _encoded(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def _aligned(content):
    return content + bytes(-len(content) % ALIGNMENT)
