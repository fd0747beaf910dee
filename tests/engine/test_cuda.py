import importlib
import pkgutil
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import trimesh
from support import ON_ONE_POINT, lone, tiny

import simcore
import simcore.engine
from simcore import device
from simcore.device import Kernel


def test_every_kernel_lowers_for_cuda(monkeypatch, tmp_path):
    lowered = set()
    run = Kernel.__call__

    def lower_and_run(kernel, *arguments):
        with jax.enable_x64(True):
            module = jax.export.export(kernel.function, platforms=["cuda"])(*arguments).mlir_module()
        products = [line for line in module.splitlines() if "stablehlo.dot_general" in line]
        assert all("precision = [HIGHEST, HIGHEST]" in line for line in products)  # or a GPU would take TF32
        assert "custom_call" not in module
        lowered.add(kernel)
        return run(kernel, *arguments)

    monkeypatch.setattr(Kernel, "__call__", lower_and_run)
    for overrides in ({}, {"output.chip_size": 0}, {"sensor.background": 3}, ON_ONE_POINT):
        simcore.simulate(tiny(overrides), [0], frames=True)
    trimesh.creation.icosphere(0).export(tmp_path / "ball.stl")
    flaws = {
        "scenes.orbit.observers.0.range": "60 km",
        "sensor": {"dead_pixels": 0.1, "jitter": "1 urad", "smear": True},
        "model.facets": 32,
    }
    keys = {"material": "gold", "initial_temperature": "settled", "motion": {"kind": "torque_free", "rate": "1 rad/s"}}
    simcore.simulate(
        lone({"kind": "mesh", "file": tmp_path / "ball.stl", "unit": "m"}, flaws, **keys), [0], frames=True
    )

    modules = [
        importlib.import_module(f"simcore.engine.{item.name}") for item in pkgutil.iter_modules(simcore.engine.__path__)
    ]
    assert lowered == {value for module in modules for value in vars(module).values() if isinstance(value, Kernel)}


@pytest.mark.parametrize(("multiprocessors", "scale"), [(132, 32), (108, 16), (40, 8), (8, 4)])
def test_gpu_gets_tiles_for_its_size_and_its_results_come_in_order(monkeypatch, multiprocessors, scale):
    results = [jax.device_put(np.arange(3) + number) for number in range(4)]
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", lambda: [SimpleNamespace(core_count=multiprocessors)])
    assert device.tile_scale() == scale
    begun = []
    for number, values in enumerate(device.fetched(begun.append(one) or one for one in results)):
        assert (values.tolist(), len(begun)) == ([number, number + 1, number + 2], min(number + 2, 4))
