"""Which device is used, and that a GPU that fails is not passed over."""

import logging
from types import SimpleNamespace

import jax
import pytest
from support import tiny

from simcore import SimcoreError, generate
from simcore.device import check_device, describe_device
from simcore.threads import core_count


@pytest.fixture
def unused_plugin(tmp_path, monkeypatch):
    """A CUDA plugin is installed, nothing asks for the CPU, and JAX has only that."""
    (tmp_path / "jax_plugins" / "xla_cuda13").mkdir(parents=True)
    (tmp_path / "jax_plugins" / "xla_cuda13" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    jax.devices()
    usual = jax.config.jax_platforms
    jax.config.update("jax_platforms", None)
    yield
    jax.config.update("jax_platforms", usual)


def test_generate_refuses_the_cpu_beside_a_gpu_plugin_unless_it_is_asked_for(unused_plugin, tmp_path):
    with pytest.raises(SimcoreError, match=r"xla_cuda1\d is installed, but gives no GPU.*JAX_PLATFORMS=cpu"):
        generate(tiny(), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with jax.default_device("cpu"):
        assert describe_device().startswith(f"CPU, {core_count()} core")
    jax.config.update("jax_platforms", "cpu")
    check_device()


@pytest.mark.parametrize(
    ("error", "cause"), [(RuntimeError("Old driver."), "Old driver"), (AssertionError(), "No GPU")]
)
def test_backend_that_cannot_start_is_an_error_with_its_cause(monkeypatch, error, cause):
    def fail():
        raise error

    monkeypatch.setattr(jax, "default_backend", fail)
    with pytest.raises(SimcoreError, match=f"{cause}.*JAX_PLATFORMS=cpu"):
        check_device()


def test_only_the_gpus_that_are_used_are_counted(monkeypatch):
    devices = [
        SimpleNamespace(platform="gpu", device_kind=kind) for kind in ("NVIDIA H100", "NVIDIA T4", "NVIDIA H100")
    ]
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", lambda: devices)
    assert describe_device().startswith(f"2 × NVIDIA H100, {core_count()} CPU core")


def test_generate_says_which_device_it_uses(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "simcore"):
        generate(tiny(), tmp_path)
    assert f"Device: {describe_device()}." in caplog.messages
