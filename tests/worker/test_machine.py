"""Limits in trees of cgroups as the kernel, Slurm, systemd and containers lay them out."""

import itertools
from types import SimpleNamespace

import pytest

from ptxstress.worker import machine
from ptxstress.worker.machine import cgroup_limits
from tests.support.inner_pytest import write

GIB = 1 << 30
V2 = "30 23 0:26 / {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "31 23 0:27 {root} {top}/memory rw shared:5 - cgroup cgroup rw,memory\n"
    "32 23 0:28 {root} {top}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
)
UNLIMITED = {"a/cpu.max": "max 100000\n", "a/memory.max": "max\n", "a/memory.high": "max\n"}
CASES = {
    "none": (V2, "/", "0::/a\n", UNLIMITED, (None, None)),
    "a sibling's": (V2, "/", "0::/b\n", {"a/memory.max": GIB}, (None, None)),
    "container, v2": (V2, "/", "0::/\n", {"cpu.max": "150000 100000", "memory.max": GIB}, (2, GIB)),
    "systemd, above the process": (
        V2,
        "/",
        "0::/user.slice/run:1.scope/a\n",
        {
            "user.slice/cpu.max": "800000 100000\n",
            "user.slice/memory.high": 2 * GIB,
            "user.slice/run:1.scope/cpu.max": "50000 100000\n",
            "user.slice/run:1.scope/memory.max": 3 * GIB,
            **{f"user.slice/run:1.scope/{name}": text for name, text in UNLIMITED.items()},
        },
        (1, 2 * GIB),
    ),
    "Slurm, v1": (
        V1,
        "/",
        "5:memory:/slurm/job_7/step_0\n4:cpu,cpuacct:/batch\n1:name=systemd:/other\n0::/other\n",
        {
            "memory/slurm/job_7/memory.limit_in_bytes": 4 * GIB,
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
            "memory/other/memory.limit_in_bytes": GIB,
            "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/batch/cpu.cfs_quota_us": 300000,
            "cpu,cpuacct/batch/cpu.cfs_period_us": 100000,
        },
        (3, 4 * GIB),
    ),
    "container, v1": (
        V1,
        "/docker/f00",
        "5:memory:/docker/f00\n",
        {"memory/memory.limit_in_bytes": GIB},
        (None, GIB),
    ),
}


@pytest.mark.parametrize(("mounts", "root", "groups", "files", "limits"), CASES.values(), ids=CASES)
def test_the_tightest_limit_at_or_above_the_process_holds(
    tmp_path, mounts, root, groups, files, limits
):
    top = tmp_path / "sys fs"
    mounts = mounts.format(root=root, top=str(top).replace(" ", "\\040"))
    write(tmp_path, {"cgroup": groups, "mountinfo": mounts})
    write(top, {name: str(text) for name, text in files.items()})
    assert cgroup_limits(tmp_path) == limits


def test_a_system_without_cgroups_has_no_limits(tmp_path):
    assert cgroup_limits(tmp_path) == (None, None)


def test_crowding_is_the_wall_time_for_each_second_on_a_core(monkeypatch):
    used = itertools.count(step=0.01)
    clocks = SimpleNamespace(monotonic=iter([0.0, 0.4]).__next__, thread_time=used.__next__)
    monkeypatch.setattr(machine, "time", clocks)
    assert machine.crowding() == pytest.approx(4)
