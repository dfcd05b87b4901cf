"""Other libraries working on Arrays: SciPy and scikit-learn through the Array API, and Dask with them as chunks."""

import os
import subprocess
import sys

import numpy as np
from support import assert_same

import anywarp as aw

DATA = np.random.default_rng(0).normal(size=(60, 5)) * [5, 3, 2, 1, 0.5]


def run_apart(program):
    """SciPy reads its switch when it is imported, and Dask's workers inherit the device, so each has a process."""
    settings = {**os.environ, "SCIPY_ARRAY_API": "1", "ANYWARP_DEVICE": "cpu"}
    result = subprocess.run(
        [sys.executable, __file__, program], env=settings, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr


def assert_on_device(actual, expected):
    assert isinstance(actual, aw.Array), type(actual)
    assert_same(actual, expected, 1e-9)


def use_scipy():
    from scipy import fft, special, stats

    for function in (fft.fft, fft.rfftn, lambda x: special.softmax(x, axis=1), stats.zscore):
        assert_on_device(function(aw.asarray(DATA)), function(DATA))


def use_scikit_learn():
    import sklearn
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Ridge

    targets = DATA @ np.arange(5) + 3
    with sklearn.config_context(array_api_dispatch=True):
        x, y = aw.asarray(DATA), aw.asarray(targets)
        for solver in ("full", "covariance_eigh"):
            ours, theirs = (PCA(3, svd_solver=solver).fit(data) for data in (x, DATA))
            assert_on_device(ours.explained_variance_, theirs.explained_variance_)
            assert_on_device(ours.transform(x), theirs.transform(DATA))
        ours, theirs = Ridge(solver="svd").fit(x, y), Ridge(solver="svd").fit(DATA, targets)
        assert_on_device(ours.coef_, theirs.coef_)
        assert_on_device(ours.predict(x), theirs.predict(DATA))


def use_dask():
    import dask.array as da
    from distributed import Client, LocalCluster

    def programs(x):
        return [
            (x - x.mean(axis=0)) / x.std(axis=0),
            x.T @ x,
            np.exp(-(x[5:50:2] ** 2)).sum(axis=1),
            x.max(1),
        ]

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster, Client(cluster):
        x = da.from_array(DATA, chunks=(15, 5)).map_blocks(aw.asarray).rechunk((20, 5))
        *results, chunk_kinds = da.compute(*programs(x), x.map_blocks(is_array, meta=np.empty((0, 0), bool)))
    assert chunk_kinds.tolist() == [[True]] * 3
    for actual, expected in zip(results, programs(DATA), strict=True):
        assert_on_device(actual, expected)


def is_array(chunk):
    return np.array([[isinstance(chunk, aw.Array)]])


def test_scipy_and_scikit_learn_dispatch_to_arrays():
    run_apart("array_api")


def test_dask_works_on_a_cluster_of_two_processes():
    run_apart("dask")


if __name__ == "__main__":
    for program in {"array_api": [use_scipy, use_scikit_learn], "dask": [use_dask]}[sys.argv[1]]:
        program()
