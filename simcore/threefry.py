"""Counter-based random words, the same in NumPy and in JAX.

Every random number has an address, so no result depends on what else was drawn, or in which order.
"""

from hashlib import blake2b
from typing import Any

import numpy as np

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)


def named_key(seed: int, name: str) -> np.ndarray:
    """The two key words of a named stream, shaped [2, 1]."""
    return np.frombuffer(blake2b(f"{seed}/{name}".encode(), digest_size=8).digest(), "<u4").reshape(2, 1)


def threefry(key: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """Two random uint32 words for two uint32 counters: Threefry-2x32-20 (Salmon et al., SC11).

    JAX's own primitive is a rolled loop on a CPU, which cannot fuse with the arithmetic that follows.
    """
    schedule = (key[0], key[1], key[0] ^ key[1] ^ _PARITY)
    first, second = first + schedule[0], second + schedule[1]
    for block in range(1, 6):
        for bits in _ROTATIONS[:4] if block % 2 else _ROTATIONS[4:]:
            first = first + second
            second = ((second << bits) | (second >> (32 - bits))) ^ first
        first = first + schedule[block % 3]
        second = second + (schedule[(block + 1) % 3] + block)
    return first, second
