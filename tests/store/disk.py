"""A card that knows what has been synced, as a shim over SQLite's own file layer.

Killing a process loses nothing that it wrote, so it cannot stand in for a power cut. This logs
every write and sync instead, and builds the files as a cut at any point might have left them.
"""

import _sqlite3
import ctypes as c
import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

SECTOR_BYTES = 512
_P = c.c_void_p
_Open = c.CFUNCTYPE(c.c_int, _P, _P, _P, c.c_int, _P)
_Delete = c.CFUNCTYPE(c.c_int, _P, _P, c.c_int)
_Write = c.CFUNCTYPE(c.c_int, _P, _P, c.c_int, c.c_int64)
_Truncate = c.CFUNCTYPE(c.c_int, _P, c.c_int64)
_Sync = c.CFUNCTYPE(c.c_int, _P, c.c_int)


class _Vfs(c.Structure):  # the start of sqlite3_vfs
    _fields_ = (("sizes", c.c_int * 3), ("names", _P * 3), ("open", _P), ("delete", _P))


class _Methods(c.Structure):  # sqlite3_io_methods
    _fields_ = (
        *(("version", c.c_int), ("before", _P * 2)),
        *(("write", _P), ("truncate", _P), ("sync", _P), ("after", _P * 13)),
    )


class Step(NamedTuple):
    action: str  # "write", "truncate", "sync" or "delete"
    name: str
    offset: int = 0
    data: bytes = b""


_KEPT_ALIVE = []  # SQLite may call a hook for as long as a file is open


class Disk:
    def __init__(self):
        self.steps = []
        self.before_step = lambda step: 0  # a SQLite error code fails the step

    def _take(self, step, really):
        code = self.before_step(step) or really()
        if not code:
            self.steps.append(step)
        return code

    @contextmanager
    def attached(self):
        library = c.CDLL(getattr(_sqlite3, "__file__", None))
        if not hasattr(library, "sqlite3_vfs_find"):
            pytest.skip("this Python hides SQLite's file layer")
        library.sqlite3_vfs_find.restype = c.POINTER(_Vfs)
        vfs = library.sqlite3_vfs_find(None).contents
        originals = vfs.open, vfs.delete
        real_open, real_delete = _Open(vfs.open), _Delete(vfs.delete)
        folders = set()

        def open_(vfs, path, file, flags, out_flags):
            code = real_open(vfs, path, file, flags, out_flags)
            if not code and path:
                folders.add(os.path.dirname(c.string_at(path)))
                self._watch(file, _name(path))
            return code

        def delete(vfs, path, sync):
            # An earlier test's connection deletes its log whenever it is garbage-collected.
            if os.path.dirname(c.string_at(path)) not in folders:
                return real_delete(vfs, path, sync)
            return self._take(Step("delete", _name(path)), lambda: real_delete(vfs, path, sync))

        vfs.open, vfs.delete = _pointer(_Open(open_)), _pointer(_Delete(delete))
        try:
            yield self
        finally:
            vfs.open, vfs.delete = originals

    def _watch(self, file, name):
        slot = _P.from_address(file)
        methods = _Methods.from_buffer_copy(c.string_at(slot.value, c.sizeof(_Methods)))
        real = _Write(methods.write), _Truncate(methods.truncate), _Sync(methods.sync)

        def write(file, data, size, offset):
            step = Step("write", name, offset, c.string_at(data, size))
            return self._take(step, lambda: real[0](file, data, size, offset))

        def truncate(file, size):
            return self._take(Step("truncate", name, size), lambda: real[1](file, size))

        def sync(file, flags):
            return self._take(Step("sync", name), lambda: 0)  # the log is what counts here

        methods.write, methods.truncate = _pointer(_Write(write)), _pointer(_Truncate(truncate))
        methods.sync = _pointer(_Sync(sync))
        _KEPT_ALIVE.append(methods)
        slot.value = c.addressof(methods)

    def cut(self, step_count, folder, rng):
        """Write the files as a power cut after `step_count` steps might leave them.

        What was synced is there. Each sector written since is there, missing, or garbage.
        """
        files, unsynced = {}, {}
        for step in self.steps[:step_count]:
            if step.action == "delete":
                files.pop(step.name, None)
                unsynced.pop(step.name, None)
            elif step.action == "sync":
                for earlier in unsynced.pop(step.name, []):
                    _apply(files.setdefault(step.name, bytearray()), earlier)
            else:
                unsynced.setdefault(step.name, []).append(step)
        kept, garbled = rng.choice([(0, 0), (0.5, 0), (0.9, 0), (0.7, 0.2), (1, 0)])
        for name, steps in unsynced.items():
            content = files.setdefault(name, bytearray())
            for piece in (piece for step in steps for piece in _sectors(step)):
                luck = rng.random()
                if luck < kept:
                    _apply(content, piece)
                elif luck < kept + garbled:
                    _apply(content, piece._replace(data=rng.randbytes(len(piece.data))))
        for name, content in files.items():
            (folder / name).write_bytes(content)


def _sectors(step):
    if step.action != "write":
        return [step]
    end = step.offset + len(step.data)
    starts = [step.offset, *range(step.offset + (-step.offset % SECTOR_BYTES), end, SECTOR_BYTES)]
    return [
        step._replace(offset=start, data=step.data[start - step.offset : stop - step.offset])
        for start, stop in zip(starts, [*starts[1:], end], strict=True)
    ]


def _apply(content, step):
    content += bytes(max(0, step.offset - len(content)))
    if step.action == "truncate":
        del content[step.offset :]
    else:
        content[step.offset : step.offset + len(step.data)] = step.data


def _name(path):
    return Path(os.fsdecode(c.string_at(path))).name


def _pointer(hook):
    _KEPT_ALIVE.append(hook)
    return c.cast(hook, _P).value
