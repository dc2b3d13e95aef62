"""Writes nested values as MATLAB does. A list of dicts is a struct array, a tuple a cell array."""

import itertools

import h5py
import numpy as np
import scipy.io
from h5py import h5a, h5d, h5r, h5s, h5t

EMPTY = np.zeros((0, 0))


def write_v5(path, variables, compressed=True):
    values = {name: _for_scipy(value) for name, value in variables.items()}
    scipy.io.savemat(path, values, do_compression=compressed, long_field_names=True)


def _for_scipy(value):
    if isinstance(value, list):
        structs = np.empty((1, len(value)), [(name, object) for name in value[0]])
        for name in value[0]:
            for at, element in enumerate(value):
                structs[name][0, at] = _for_scipy(element[name])
        return structs
    if isinstance(value, tuple):
        cells = np.empty((1, len(value)), object)
        for at, element in enumerate(value):
            cells[0, at] = _for_scipy(element)
        return cells
    return value


def write_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        writer = _Hdf5Writer(file)
        for name, value in variables.items():
            writer.write(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM")


class _Hdf5Writer:
    """Uses h5py's low-level calls, which write many tiny datasets several times faster."""

    def __init__(self, file):
        self.referred = file.create_group("#refs#")
        self.names = map(str, itertools.count())
        self.empty = h5r.create(self.write(self.referred, "a", EMPTY), b".", h5r.OBJECT)

    def write(self, parent, name, value):
        if isinstance(value, list):
            group = parent.create_group(name)
            for field in value[0]:
                column = tuple(element[field] for element in value)
                self.write(group, field, column if len(column) > 1 else column[0])
            return group.id
        if isinstance(value, tuple):
            references = np.array([[self._refer(element)] for element in value], h5py.ref_dtype)
            return _dataset(parent, name, references)
        if isinstance(value, str):
            value = np.frombuffer(value.encode("utf-16-le"), np.uint16)
        values = np.atleast_2d(value)
        if values.size:
            return _dataset(parent, name, np.ascontiguousarray(values.T))
        stub = _dataset(parent, name, np.array(values.shape, np.uint64))
        flag = h5a.create(stub, b"MATLAB_empty", h5t.NATIVE_UINT8, h5s.create(h5s.SCALAR))
        flag.write(np.array(1, np.uint8))
        return stub

    def _refer(self, value):
        if value is EMPTY:
            return self.empty
        return h5r.create(self.write(self.referred, next(self.names), value), b".", h5r.OBJECT)


def _dataset(parent, name, values):
    stored_type = h5t.py_create(values.dtype, logical=True)
    dataset = h5d.create(parent.id, name.encode(), stored_type, h5s.create_simple(values.shape))
    dataset.write(h5s.ALL, h5s.ALL, values)
    return dataset
