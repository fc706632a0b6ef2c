"""Checks of the available memory, before an allocation that the operating system would end by killing the process."""

from pathlib import Path

import psutil

from motionbook.files import format_bytes

CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_PATH = Path("/proc/self/cgroup")


def check_memory(required_bytes: float, task: str, remedy: str) -> None:
    """Raise `MemoryError` if `required_bytes` are not available. The message names `task`, a verb phrase."""
    available_bytes = get_available_memory()
    if required_bytes > available_bytes:
        raise MemoryError(
            f"Cannot {task}: it requires {format_bytes(required_bytes)} of memory, "
            f"but {format_bytes(available_bytes)} is available. {remedy}"
        )


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate, within the RAM and, on Linux, its rlimits and cgroups."""
    byte_counts = [psutil.virtual_memory().available]
    if psutil.LINUX:
        process = psutil.Process()
        usage = process.memory_info()
        byte_counts += [limit - usage.rss for limit in _read_cgroup_limits()]
        for resource, used_bytes in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            soft_limit, _ = process.rlimit(resource)
            if soft_limit != psutil.RLIM_INFINITY:
                byte_counts.append(soft_limit - used_bytes)
    return max(0, min(byte_counts))


def _read_cgroup_limits() -> list[int]:
    """Return the memory limits in bytes of this process's cgroups and their ancestors, in cgroup v1 and v2."""
    memberships = CGROUP_MEMBERSHIP_PATH.read_text().splitlines() if CGROUP_MEMBERSHIP_PATH.exists() else []
    limit_paths = []
    for membership in memberships:
        _, controller, group_name = membership.split(":", 2)
        if controller in ("", "memory"):  # v2 has one hierarchy, which is unnamed
            group = Path(group_name.lstrip("/"))
            file_name = "memory.limit_in_bytes" if controller else "memory.max"
            limit_paths += [CGROUP_DIRECTORY / controller / path / file_name for path in (group, *group.parents)]
    limits = [path.read_text().strip() for path in limit_paths if path.exists()]
    return [int(limit) for limit in limits if limit != "max"]
