import psutil
import pytest

from motionbook import memory

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="requires Linux's rlimits and cgroups")

HEADROOM_BYTES = 10**8


@pytest.mark.parametrize(
    ("membership", "limit_name"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/job/memory.limit_in_bytes")],
)
def test_get_available_memory_respects_limit_of_ancestor_cgroup(tmp_path, monkeypatch, membership, limit_name):
    (tmp_path / "cgroup").write_text(f"5:cpu:/\n{membership}\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / limit_name).parent.mkdir(parents=True)
    (tmp_path / limit_name).write_text(f"{psutil.Process().memory_info().rss + HEADROOM_BYTES}\n")
    monkeypatch.setattr(memory, "CGROUP_DIRECTORY", tmp_path)
    monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP_PATH", tmp_path / "cgroup")
    assert memory.get_available_memory() == pytest.approx(HEADROOM_BYTES, rel=0.1)


def test_check_memory_respects_address_space_limit(monkeypatch):
    limit = psutil.Process().memory_info().vms + HEADROOM_BYTES
    limits = {psutil.RLIMIT_AS: limit, psutil.RLIMIT_DATA: psutil.RLIM_INFINITY}
    monkeypatch.setattr(psutil.Process, "rlimit", lambda process, resource: (limits[resource], psutil.RLIM_INFINITY))
    with pytest.raises(MemoryError, match=r"Cannot sort: it requires 200\.0 MB of memory, but .* available\. Split it"):
        memory.check_memory(2 * HEADROOM_BYTES, "sort", "Split it.")
