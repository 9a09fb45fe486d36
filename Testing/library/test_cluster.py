"""Jobs on a Dask cluster that the tests start on this machine."""

import os
import socket
import threading
import time

import pytest
import SimpleITK as sitk
from support import mae

from MRtoCTSynthesisLib import UserError, crossval, predict_cohort
from MRtoCTSynthesisLib.core import cluster as jobs

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local


def kill_a_busy_worker(cluster, killed):
    """Wait until one of the cluster's workers has a job, kill it, and add its address to `killed`."""
    with distributed.Client(cluster.scheduler_address, set_as_default=False) as client:
        client.wait_for_workers(2)
        process_ids = client.run(os.getpid)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            for address, keys in client.processing().items():
                if any("on_worker" in str(key) for key in keys):
                    psutil.Process(process_ids[address]).kill()
                    killed.append(address)
                    return
            time.sleep(0.02)


@pytest.fixture
def sabotaged(cluster):
    """The address of a cluster that loses one worker in the middle of a job."""
    killed = []
    thread = threading.Thread(target=kill_a_busy_worker, args=(cluster, killed))
    thread.start()
    yield cluster.scheduler_address
    thread.join()
    assert killed


def test_folds_on_a_cluster_that_loses_a_worker_give_the_same_results(sabotaged, cohort, tmp_path):
    options = {"methods": ["mimecs:samples=5000,overlap=eighth"], "aligned": True}
    there = crossval(cohort, tmp_path / "there", scheduler=sabotaged, **options)
    assert there == crossval(cohort, tmp_path / "here", **options)


def test_a_cohort_is_predicted_on_a_cluster_that_loses_a_worker(sabotaged, model, cohort, tmp_path):
    assert predict_cohort(model, cohort, tmp_path, scheduler=sabotaged) == {}
    for case in cohort.iterdir():
        assert mae(sitk.ReadImage(tmp_path / case.name / "sct.nii.gz"), model.predict(case / "mr.nii.gz")) == 0


def test_an_address_without_a_scheduler_is_named(model, cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"No Dask scheduler answers at 127\.0\.0\.1"):
            predict_cohort(model, cohort, tmp_path, scheduler=f"127.0.0.1:{reserved.getsockname()[1]}")
