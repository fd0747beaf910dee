"""A JAX classifier that never sees an object twice, and uses no disk. It needs optax.

python examples/jax_from_stream.py
"""

from itertools import islice, pairwise

import jax
import jax.numpy as jnp
import optax

import simcore

Layers = list[tuple[jax.Array, jax.Array]]
Batch = dict[str, jax.Array]
STEPS = 300
optimiser = optax.adam(optax.cosine_decay_schedule(0.02, STEPS))


def logits(layers: Layers, irradiance: jax.Array) -> jax.Array:
    """From the brightness, colour and coarse spectrum of [object, view, band, frame]."""
    curves = irradiance * 1e12
    # A saturated or blended reading is NaN. It gets its curve's mean, and a curve that is all lost gets the floor.
    level = jnp.fmax(jnp.nanmean(curves, axis=-1, keepdims=True), 1e-3)
    curves = jnp.where(jnp.isnan(curves), level, curves)
    first, second = jnp.log(level).mean(axis=(1, 3)).T
    spectrum = jnp.abs(jnp.fft.rfft(curves / level)).mean(axis=(1, 2))[:, 1:41].reshape(-1, 10, 4).max(axis=-1)
    values = jnp.column_stack([first - 3, 5 * (second - first + 1.8), jnp.log1p(spectrum)])
    for weights, bias in layers[:-1]:
        values = jax.nn.relu(values @ weights + bias)
    return values @ layers[-1][0] + layers[-1][1]


@jax.jit
def step(layers: Layers, state: optax.OptState, batch: Batch) -> tuple[Layers, optax.OptState]:
    def loss(layers: Layers) -> jax.Array:
        scores = logits(layers, batch["measured/irradiance"])
        return optax.softmax_cross_entropy_with_integer_labels(scores, batch["label"]).mean()

    changes, state = optimiser.update(jax.grad(loss)(layers), state)
    return optax.apply_updates(layers, changes), state


def main() -> None:
    recipe = simcore.load_recipe("six-scenes", {"output.chip_size": 0})
    batches = simcore.stream(recipe, 32, ["measured/irradiance", "label"], by="object")
    draw = jax.nn.initializers.lecun_normal()
    shapes = pairwise([12, 64, len(recipe.classes)])
    layers = [(draw(jax.random.key(seed), shape), jnp.zeros(shape[1])) for seed, shape in enumerate(shapes)]
    state = optimiser.init(layers)
    for batch in islice(batches, STEPS):
        layers, state = step(layers, state, batch)

    count = recipe.episodes * recipe.places  # the training stream started after these objects
    test = next(simcore.stream(recipe, count, ["measured/irradiance", "label"], by="object", start=0))
    predicted = logits(layers, test["measured/irradiance"]).argmax(axis=1)
    print(f"Accuracy on the recipe's own {len(predicted)} objects: {jnp.mean(predicted == test['label']):.1%}")


if __name__ == "__main__":
    main()
