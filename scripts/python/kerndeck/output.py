"""An output file: its steps, and their values as arrays and matrices."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .executable import KerndeckError, run_deck
from .factors import Factors, read_factors

FORMAT_VERSION = 1
Array = NDArray[Any]


def text_of(name: str | bytes) -> str:
    """h5py gives bytes for text of fixed length, and for a name that is not UTF-8."""
    raw = name if isinstance(name, bytes) else name.encode(errors="surrogateescape")
    return raw.decode(errors="replace")


def axis_name(scale: h5py.Dataset) -> str:
    return text_of(scale.name).rpartition("/")[2]


def attributes_of(node: h5py.HLObject | None) -> dict[str, Any]:
    """As plain Python values."""
    def plain(value: Any) -> Any:
        if isinstance(value, h5py.Empty):
            return None
        return text_of(value) if isinstance(value, (str, bytes)) else np.asarray(value).tolist()

    if node is None:
        return {}
    return {text_of(name): plain(node.attrs[name]) for name in node.attrs
            if name not in ("DIMENSION_LIST", "REFERENCE_LIST")}


def kind_of(node: h5py.HLObject) -> str | None:
    if isinstance(node, h5py.Dataset):
        return None if h5py.h5ds.is_scale(node.id) else "dense"
    if attributes_of(node).get("kind") == "model":
        return "model"
    marks = {"indptr": "sparse", "payload": "hierarchy", "pivot_rows": "factors"}
    return next((kind for member, kind in marks.items() if member in node), None)


@dataclass(frozen=True)
class Step:
    name: str
    op: str
    seconds: float
    attributes: dict[str, Any]
    parameters: dict[str, Any]
    timers: dict[str, list[float]]
    """Each phase's least, mean and greatest seconds over the ranks."""
    values: dict[str, str]
    """The kind of each value that is stored: dense, sparse, hierarchy, factors or model."""
    stored_passes: list[int] = field(default_factory=list)
    """Of a loop: those of which it has saved steps."""


@dataclass(frozen=True)
class Retrieved:
    array: Array
    coordinates: dict[str, Array]
    bytes_read: int
    error_bound: float | None


class Output:
    """`output["u"]` is the result of step u, and `output["u.history"]` another of its values.
    `output["march.50.x"]` is what the loop march has saved of its step x in pass 50."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()
        if not h5py.is_hdf5(self.path):
            raise KerndeckError(f"{path}: is {'not HDF5' if self.path.exists() else 'not there'}")
        self.file = h5py.File(self.path, "r", locking=False)
        self.attributes = attributes_of(self.file)
        if self.attributes.get("format") != "kerndeck":
            raise KerndeckError(f"{path}: is no output of kerndeck")
        if self.attributes["format_version"] > FORMAT_VERSION:
            raise KerndeckError(f"{path}: has a newer format than this package reads")
        names: list[bytes] = []
        self.file.id.links.iterate(names.append, idx_type=h5py.h5.INDEX_CRT_ORDER)
        self.steps = {name: self._step(name) for name in map(bytes.decode, names)
                      if "parameters" in self.file[name]}
        self.variables = {} if "variables" in self.steps else attributes_of(self.file.get("variables"))

    def _step(self, name: str) -> Step:
        group = self.file[name]
        facts = attributes_of(group)
        kinds = {member: kind_of(group[member]) for member in group if not member.isdigit()}
        return Step(name, facts.pop("op"), facts.pop("seconds"), facts,
                    attributes_of(group.get("parameters")), attributes_of(group.get("timers")),
                    {member: kind for member, kind in kinds.items() if kind},
                    sorted(int(member) for member in group if member.isdigit()))

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def _path(self, value: str) -> str:
        """After a step's name may come a pass and an inner step's name, again and again."""
        parts = value.split(".")
        names_a_step = len(parts) == 1 or parts[-2].isdigit()
        return "/".join(parts + ["result"] * names_a_step)

    def __contains__(self, value: str) -> bool:
        path = self._path(value)
        is_in_step = f"{path.rpartition('/')[0]}/parameters" in self.file
        return is_in_step and path in self.file and kind_of(self.file[path]) is not None

    def table(self, loop: str) -> dict[str, Array]:
        """A loop's table: an array for each column, with an element for each pass."""
        group = self.file.get(f"{loop.replace('.', '/')}/table")
        if group is None:
            raise KeyError(f"'{loop}' is no loop of this output")
        return {name: np.char.decode(column[()], "utf-8") if column.dtype.kind == "S" else column[()]
                for name, column in group.items()}

    def node(self, value: str) -> h5py.Dataset | h5py.Group:
        """The value's own HDF5 object, for reading a part of one that is large."""
        if value not in self:
            stored = [f"{name}.{member}" for name, step in self.steps.items() for member in step.values]
            raise KeyError(f"'{value}' is not stored (was it saved?); there are {', '.join(stored)}")
        return self.file[self._path(value)]

    def __getitem__(self, value: str) -> Array | scipy.sparse.csr_matrix | Factors | dict[str, Any]:
        """An array, masked if it has a fill value; a hierarchy's field at its best; a matrix;
        factors; or a model's attributes and arrays."""
        node = self.node(value)
        if kind_of(node) == "model":
            return attributes_of(node) | {name: array[()] for name, array in node.items()}
        if kind_of(node) == "hierarchy":
            return self.retrieve(value).array
        if kind_of(node) == "factors":
            return read_factors(node)
        if kind_of(node) == "sparse":
            parts = tuple(node[part][()] for part in ("data", "indices", "indptr"))
            return scipy.sparse.csr_matrix(parts, shape=tuple(node.attrs["shape"]))
        array = node[()]
        if array.dtype.kind == "S":
            return np.char.decode(array, "utf-8", "replace")
        fill = node.attrs.get("_FillValue")
        if fill is None:
            return array
        is_missing = np.isnan(array) if np.isnan(fill) else array == fill
        return np.ma.masked_array(array, is_missing, fill_value=fill)  # type: ignore

    def categories(self, value: str) -> list[str]:
        """The texts for which the codes of a table's text column stand."""
        return [text_of(text) for text in np.atleast_1d(self.node(value).attrs["categories"])]

    def coordinates(self, value: str) -> dict[str, Array]:
        """By axis name, for the axes that have any."""
        node = self.node(value)
        array = node["field/template"] if kind_of(node) == "hierarchy" else node
        return {axis_name(axis[0]): axis[0][()] for axis in getattr(array, "dims", ())
                if len(axis) and axis[0].id.get_storage_size()}

    @contextmanager
    def retrievals(self, value: str, requests: Sequence[Mapping[str, Any]]) -> Iterator["Output"]:
        """Runs one retrieve step for each set of keys, named r0, r1, ..., and gives their output."""
        dataset = self.node(value).name
        steps = [{"name": f"r{i}", "op": "retrieve", "source": "stored", **keys}
                 for i, keys in enumerate(requests)]
        with tempfile.TemporaryDirectory() as folder:
            deck, result = Path(folder, "retrieve.yaml"), Path(folder, "retrieved.h5")
            # A deck is UTF-8, and the output's own path need not be.
            link = Path(folder, text_of(self.path.name) + ".link")
            link.symlink_to(self.path)
            source = {"name": "stored", "op": "read", "file": str(link), "dataset": dataset}
            text = json.dumps({"output": str(result), "steps": [source, *steps]}, ensure_ascii=False,
                              default=lambda number: number.tolist())
            deck.write_text(text, "utf-8")
            run_deck(str(deck))
            with Output(result) as output:
                yield output

    def retrieve(self, value: str, *, relative_error: float | None = None,
                 absolute_error: float | None = None, norm: str | None = None, coarsen: int = 0,
                 region: Sequence[Sequence[int]] | None = None) -> Retrieved:
        """Decodes a hierarchy with the executable. The keys are those of the operation `retrieve`."""
        keys = {"relative_error": relative_error, "absolute_error": absolute_error, "norm": norm,
                "coarsen": coarsen, "region": region}
        with self.retrievals(value, [keys]) as output:
            facts = output.steps["r0"].attributes
            return Retrieved(np.asanyarray(output["r0"]), output.coordinates("r0"), facts["bytes_read"],
                             facts.get("error_bound"))
