"""The system calls that sandboxed code is refused, as the classic BPF program that bubblewrap loads.

Written out here because libseccomp's bindings need a library that many machines lack.
"""

import errno
import platform
import socket
import struct

#: The kernel's AUDIT_ARCH of each machine, and its column below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
REFUSED = {
    # Memory that no process owns, and that the limit would miss.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # New namespaces, where code could mount disks of any size. The C library falls back to `clone`.
    "unshare": (272, 97),
    "setns": (308, 268),
    "clone3": (435, 435),
    # The worker's keyrings are inherited.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Parts of the kernel that analysis doesn't need and exploits do.
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "userfaultfd": (323, 282),
}
CLONE, MMAP, SOCKET = (56, 220), (9, 222), (41, 198)
CLONE_NEWUSER, MAP_SHARED_AND_ANONYMOUS, X32_CALLS = 0x10000000, 0x21, 0x40000000
#: Those that a network namespace confines. AF_VSOCK, for one, would reach the hypervisor.
FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 16)  # 16 is AF_NETLINK, named only on Linux.

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


_ALLOW = _op(_RETURN, 0x7FFF0000)
_ABSENT, _FORBID = (_op(_RETURN, 0x50000 | number) for number in (errno.ENOSYS, errno.EPERM))


def program() -> bytes:
    arch, column = MACHINES[platform.machine()]
    rules = {numbers: [_ABSENT] for numbers in REFUSED.values()}
    rules[CLONE] = _forbid_flags(0, CLONE_NEWUSER)
    rules[MMAP] = _forbid_flags(3, MAP_SHARED_AND_ANONYMOUS)
    allowed = [op for family in FAMILIES for op in (_op(_IF_EQUAL, family, 0, 1), _ALLOW)]
    rules[SOCKET] = [_op(_LOAD, _ARGUMENTS), *allowed, _FORBID]
    ops = [_op(_LOAD, _ARCH), _op(_IF_EQUAL, arch, 1, 0), _ABSENT]
    ops += [_op(_LOAD, _NUMBER), _op(_IF_AT_LEAST, X32_CALLS, 0, 1), _ABSENT]
    for numbers, rule in rules.items():
        ops += [_op(_IF_EQUAL, numbers[column], 0, len(rule)), *rule]
    return b"".join([*ops, _ALLOW])


def _forbid_flags(argument: int, flags: int) -> list[bytes]:
    return [
        _op(_LOAD, _ARGUMENTS + 8 * argument),
        _op(_AND, flags),
        _op(_IF_EQUAL, flags, 0, 1),
        _FORBID,
        _ALLOW,
    ]
