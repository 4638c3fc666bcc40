"""Results, pixels and sound as NumPy arrays. They are read-only, and keep what they show alive."""

import json
from functools import cache, cached_property
from itertools import count
from typing import Any

import numpy as np
from gi.module import get_introspection_module
from gi.overrides import override
from numpy.typing import NDArray

Clika = get_introspection_module("Clika")
Array = NDArray[Any]

__all__ = ["Results", "Tensor", "array", "pixels"]


@cache
def _spell_type(name: str) -> str:
    return np.dtype(name).str


def _to_array(tensor: object) -> Array | None:
    return None if tensor is None else np.asarray(tensor)


@override
class Tensor(Clika.Tensor):  # type: ignore[name-defined,misc]
    @property
    def __array_interface__(self) -> dict[str, object]:
        name, address, layout = self.get_layout()
        rank = len(layout) // 2
        return {
            "version": 3,
            "shape": tuple(layout[:rank]),
            "strides": tuple(layout[rank:]),
            "typestr": _spell_type(name),
            # NumPy takes a null address, which an empty tensor may have, for no array at all.
            "data": (address or id(self), True),
        }


@override
class Results(Clika.Results):  # type: ignore[name-defined,misc]
    @cached_property
    def _numbers(self) -> Array:
        return np.asarray(self.gather_numbers())

    @cached_property
    def _ids(self) -> Array:
        return np.asarray(self.gather_ids())

    @property
    def boxes(self) -> Array:
        """For each object: x, y, width and height, in pixels."""
        return self._numbers[:, :4]

    @property
    def scores(self) -> Array:
        return self._numbers[:, 4]

    @property
    def classes(self) -> Array:
        return self._ids[:, 0]

    @property
    def tracks(self) -> Array:
        """0 for an object that has none."""
        return self._ids[:, 1]

    @property
    def parents(self) -> Array:
        """The place of the object that each was found in, or -1."""
        return self._ids[:, 2]

    @property
    def labels(self) -> list[str]:
        labels: list[str] = self.gather_labels()
        return labels

    @property
    def tensors(self) -> dict[str, Array]:
        """The outputs of a model with task=raw, by name."""
        outputs = {}
        for index in count():
            tensor, name = self.ref_tensor(index)
            if tensor is None:
                break
            outputs[name] = np.asarray(tensor)
        return outputs

    @property
    def embedding(self) -> Array | None:
        return _to_array(self.ref_embedding())

    @property
    def map(self) -> Array | None:
        """A matte, or class numbers, at the frame's size."""
        return _to_array(self.draw_map())

    def keypoints(self, index: int) -> Array:
        return np.asarray(self.ref_keypoints(index))

    def mask(self, index: int) -> Array | None:
        """At the frame's size. From 128 up, a pixel is the object's."""
        return _to_array(self.draw_mask(index))

    def findings(self, index: int) -> "Results | None":
        findings: Results | None = self.ref_findings(index)
        return findings

    def to_dict(self) -> dict[str, Any]:
        """Everything, as in a line of clikasink's."""
        line: dict[str, Any] = json.loads(self.to_json())
        line.pop("frame", None)
        return line


def array(sample: object, index: int = 0) -> Array:
    """Sound as [frames, channels], one of other/tensors, or a plane as a batch of one."""
    return np.asarray(Clika.Tensor.from_sample(sample, index))


def pixels(sample: object, plane: int = 0) -> Array:
    """One plane of a frame, within its crop: [rows, columns, samples]."""
    image: Array = array(sample, plane)[0]
    return image
