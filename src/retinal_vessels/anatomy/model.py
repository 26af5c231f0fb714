"""The files that hold the networks for the disc and fovea, and for arteries and veins."""

import os
from functools import cache
from pathlib import Path

from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.networks.stored import ANATOMY_METHODS, AnatomyModel, StoredModel
from retinal_vessels.vessels.registry import DEFAULT_MODEL, read_rvm

__all__ = ["SHIPPED", "AnatomyModel", "AnatomyModelLike", "load_anatomy_model"]

_HERE = Path(__file__).parent
SHIPPED = {"disc": _HERE / "landmarks" / "default.rvm", "kinds": _HERE / "kinds" / "default.rvm"}


AnatomyModelLike = str | os.PathLike[str] | AnatomyModel


def load_anatomy_model(model: AnatomyModelLike, method: str) -> AnatomyModel:
    """Return the built-in model for "default", or read an ``.rvm`` file, or pass a model on.

    One that was trained for another `method` is refused.
    """
    require_choice("method", method, ANATOMY_METHODS)
    if not isinstance(model, str | os.PathLike):
        return _as_model_for(method, model, "The model")
    if model == DEFAULT_MODEL:
        return _built_in(method)
    if not Path(model).exists():
        raise InputError(f"There is no model {str(model)!r}. Give an .rvm file or {DEFAULT_MODEL}.")
    loaded = _as_model_for(method, read_rvm(Path(model)), Path(model).name)
    if missing := _built_in(method).parts.keys() - loaded.parts.keys():
        raise InputError(f"{Path(model).name} lacks {', '.join(sorted(missing))}. Train it again.")
    return loaded


@cache
def _built_in(method: str) -> AnatomyModel:
    return _as_model_for(method, read_rvm(SHIPPED[method]), "The built-in model")


def _as_model_for(method: str, model: StoredModel, name: str) -> AnatomyModel:
    if isinstance(model, AnatomyModel) and model.method == method:
        return model
    found, wanted = ANATOMY_METHODS.get(model.method, "vessels"), ANATOMY_METHODS[method]
    raise InputError(
        f"{name} finds {found}, not {wanted}. "
        f"Give a model that was trained with the method {method}."
    )
