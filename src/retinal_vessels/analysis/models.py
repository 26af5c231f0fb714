"""The models that recipes name."""

from collections.abc import Callable, Iterable
from typing import Any

from retinal_vessels.anatomy.model import AnatomyModel, load_anatomy_model
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.io.files import InMemory
from retinal_vessels.networks.stored import ANATOMY_METHODS
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import BUILT_IN, DEFAULT_MODEL, load_model, read_rvm

AnyModel = Model[Any] | AnatomyModel


def name_of(model: AnyModel) -> str:
    """Return what recipes and tables call a model."""
    return f"{model.method} {model.fingerprint}"


def default_for(field: str) -> AnyModel:
    """Return the built-in model for one of a recipe's fields."""
    return next(step.built_in() for step in STEPS.values() if step.model == field)


def built_in(name: str) -> AnyModel | None:
    """Return the model of this name if it comes with this release."""
    method = name.partition(" ")[0]
    models: list[AnyModel] = [load_model(n) for n, (its, _) in BUILT_IN.items() if its == method]
    if method in ANATOMY_METHODS:
        models.append(load_anatomy_model(DEFAULT_MODEL, method))
    return next((model for model in models if name_of(model) == name), None)


class Models:
    """Finds a model by name: among those given, the built-in ones, and those that `fetch` has."""

    def __init__(
        self, models: Iterable[AnyModel] = (), fetch: Callable[[str], bytes | None] | None = None
    ) -> None:
        self._known: dict[str, AnyModel | None] = {name_of(model): model for model in models}
        self._fetch = fetch

    def add(self, model: AnyModel) -> str:
        """Make a model known, and return its name."""
        self._known[name_of(model)] = model
        return name_of(model)

    def add_from(self, others: "Models", names: Iterable[str]) -> None:
        for model in others.own(names):
            self.add(model)

    def keep_only(self, names: Iterable[str]) -> None:
        self._known = {name: self._known[name] for name in names if name in self._known}

    def get(self, name: str) -> AnyModel | None:
        """Return None for one that is not at hand, such as an earlier release's built-in model."""
        model = self._known.get(name) or built_in(name)
        if not model and self._fetch and (content := self._fetch(name)):
            model = read_rvm(InMemory(f"the stored model {name}", content))
        self._known[name] = model
        return model

    def own(self, names: Iterable[str]) -> list[AnyModel]:
        """Return those of these models that are at hand and not built in."""
        models = (self.get(name) for name in names if not built_in(name))
        return [model for model in models if model]
