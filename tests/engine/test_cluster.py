"""Who may join a cluster, and what `generate` does without workers or a scheduler. All is on loopback."""

import os
import signal
import stat
import threading
import time
import warnings

import pytest
from distributed import Client, LocalCluster, Security
from support import tiny

from simcore import DatasetError, DatasetWarning, SimcoreError, generate
from simcore.engine.cluster import cluster
from simcore.engine.cluster_file import Access, published, read_access
from simcore.engine.cluster_nodes import joined_client, run_scheduler
from simcore.threads import no_progress

ACCESS = Access("tls://127.0.0.1:1", "certificate", "key")


def own_cluster(workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "silence_logs": 50}
    return LocalCluster(n_workers=workers, threads_per_worker=1, processes=False, **options)


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setenv("SIMCORE_CLUSTER_WAIT", "0.1")
    monkeypatch.setattr("simcore.engine.cluster._COUNT_SECONDS", 0.02)


def test_scheduler_serves_only_those_who_have_the_key_of_its_private_file(tmp_path):
    file, seen = tmp_path / "new" / "cluster.json", {}

    def visit():
        while not file.exists():
            time.sleep(0.01)
        try:
            access = read_access(file)
            seen["mode"] = stat.S_IMODE(file.stat().st_mode)
            with joined_client(str(file)) as client:
                seen["workers"] = client.nthreads()
            for name, address, security in [
                ("no TLS", access.address.replace("tls", "tcp"), None),
                ("no key", access.address, access._replace(**other_key()).security),
            ]:
                if security:
                    security.tls_ca_file = access.certificate  # so that it is the scheduler that refuses
                try:
                    Client(address, security=security, timeout=0.3, set_as_default=False).close()
                except OSError:
                    seen[name] = "refused"
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    def other_key():
        keys = Security.temporary()
        return {"certificate": keys.tls_ca_file, "key": keys.tls_client_key}

    usual = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    visitor = threading.Thread(target=visit, daemon=True)
    visitor.start()
    run_scheduler(file, "127.0.0.1", 0)
    visitor.join()
    assert seen == {"mode": 0o600, "workers": {}, "no TLS": "refused", "no key": "refused"}
    assert not list(file.parent.iterdir())
    assert usual == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


def test_cluster_file_replaces_only_its_own_kind_and_is_not_trusted_if_others_can_open_it(tmp_path):
    file, newer = tmp_path / "cluster.json", ACCESS._replace(key="new")
    with published(file, ACCESS), published(file, newer):
        assert read_access(file) == newer
        file.chmod(0o640)
        with pytest.raises(SimcoreError, match="others can open it"):
            read_access(file)
    file.write_text("episodes = 1")
    with pytest.raises(SimcoreError, match="is not a file that"):
        run_scheduler(file, "127.0.0.1", 0)
    assert file.read_text() == "episodes = 1"


def test_cluster_file_that_never_comes_is_an_error(tmp_path):
    with pytest.raises(SimcoreError, match=r"absent\.json does not exist, after 0\.1 s"):
        generate(tiny(), tmp_path / "out", scheduler=str(tmp_path / "absent.json"))


def test_cluster_that_never_gets_a_worker_is_announced_and_given_up(tmp_path, caplog):
    with own_cluster(0) as empty, pytest.raises(DatasetError, match=r"no workers for 0\.1 s"):
        generate(tiny(), tmp_path / "out", scheduler=empty.scheduler_address)
    assert caplog.messages.count("The cluster has no workers. Waiting up to 0.1 s for one.") == 1
    assert not list(tmp_path.iterdir())


def test_run_that_loses_all_workers_fails_and_keeps_its_shards(tmp_path, caplog):
    recipe = tiny({"episodes": 60, "output.shard_episodes": 2, "output.full_frames": 3})
    with own_cluster(1) as shrinking:

        def progress(what, done, total):
            if (what, done) == ("episodes", 2):
                shrinking.scale(0)

        with pytest.raises(DatasetError, match="no workers for"):
            generate(recipe, tmp_path, progress, scheduler=shrinking.scheduler_address)
    assert any("has no workers" in message for message in caplog.messages)
    assert 0 < len(list(tmp_path.glob("shard-*.h5"))) < 30


def test_lost_scheduler_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMCORE_CLUSTER_WAIT", "60")
    monkeypatch.setattr("simcore.engine.cluster_nodes._CONNECT_SECONDS", 1)
    with own_cluster(0) as own, pytest.raises(DatasetError, match="scheduler was lost"):
        generate(tiny(), tmp_path, lambda *_: own.close(), scheduler=own.scheduler_address)


def test_warning_on_a_worker_reaches_the_user():
    def doubt(recipe):
        warnings.warn("Doubtful.", DatasetWarning, stacklevel=1)
        return recipe.episodes

    with own_cluster(1) as own, cluster(None, own.scheduler_address, no_progress) as crew:  # noqa: SIM117
        with pytest.warns(DatasetWarning, match="Doubtful") as caught:
            assert crew.ask(doubt, tiny()) == 7
    assert [one.filename for one in caught] == [__file__]
