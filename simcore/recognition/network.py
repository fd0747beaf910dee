"""A committee of small networks. It predicts in NumPy, so that recognising does not wait for JAX to load."""

from typing import Any, NamedTuple

import numpy as np


class Network(NamedTuple):
    """Two hidden layers. The last row of each matrix is its bias."""

    first: Any
    second: Any
    head: Any

    def logits(self, inputs: Any) -> Any:
        """In the array library of the inputs. Matrices with a leading axis give the logits of several networks."""
        tanh = inputs.__array_namespace__().tanh
        for layer in self[:-1]:
            half = (inputs @ layer[..., :-1, :] + layer[..., -1:, :]) / 2
            inputs = half + half * tanh(half)  # SiLU
        return inputs @ self.head[..., :-1, :] + self.head[..., -1:, :]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
