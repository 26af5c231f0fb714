"""The files that hold the networks for the disc and fovea, and for arteries and veins."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.io.archives import Parts
from retinal_vessels.methods.model import MODEL_FORMAT, StoredModel
from retinal_vessels.methods.registry import DEFAULT_MODEL
from retinal_vessels.networks.runtime import Network

ANATOMY_METHODS = {"disc": "the disc and fovea", "kinds": "arteries and veins"}
_HERE = Path(__file__).parent
SHIPPED = {"disc": _HERE / "landmarks" / "default.rvm", "kinds": _HERE / "kinds" / "default.rvm"}


class AnatomyModel(StoredModel):
    """Named ONNX graphs and arrays, for the `method` "disc" or "kinds"."""

    def __init__(self, method: str, parts: Parts, card: Mapping[str, Any] | None = None) -> None:
        require_choice("method", method, ANATOMY_METHODS)
        super().__init__(parts, card)
        self.method = method
        self._networks = {
            name: Network(part) for name, part in self.parts.items() if name.endswith(".onnx")
        }

    def run(
        self, part: str, inputs: Mapping[str, AnyArray], outputs: Sequence[str]
    ) -> list[AnyArray]:
        """Run the network of this name, which ends in ``.onnx``."""
        try:
            return self._networks[part].run(inputs, outputs)
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"The model for {ANATOMY_METHODS[self.method]} cannot be run. Train it again."
            ) from error


AnatomyModelLike = str | os.PathLike[str] | AnatomyModel


def load_anatomy_model(model: AnatomyModelLike, method: str) -> AnatomyModel:
    """Return the built-in model for "default", or read an ``.rvm`` file, or pass a model on.

    One that was trained for another `method` is refused.
    """
    require_choice("method", method, ANATOMY_METHODS)
    if not isinstance(model, str | os.PathLike):
        _require_method("The model", model.method, method)
        return model
    if model == DEFAULT_MODEL:
        return _built_in(method)
    if not Path(model).exists():
        raise InputError(f"There is no model {str(model)!r}. Give an .rvm file or {DEFAULT_MODEL}.")
    loaded = _read(Path(model), method)
    if missing := _built_in(method).parts.keys() - loaded.parts.keys():
        raise InputError(f"{Path(model).name} lacks {', '.join(sorted(missing))}. Train it again.")
    return loaded


@cache
def _built_in(method: str) -> AnatomyModel:
    return _read(SHIPPED[method], method)


def _read(path: Path, method: str) -> AnatomyModel:
    with MODEL_FORMAT.read(path) as (header, parts):
        _require_method(path.name, header["method"], method)
        return AnatomyModel(method, parts, header["card"])


def _require_method(name: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise InputError(
            f"{name} finds {ANATOMY_METHODS.get(found, 'vessels')}, not {ANATOMY_METHODS[wanted]}. "
            f"Give a model that was trained with the method {wanted}."
        )
