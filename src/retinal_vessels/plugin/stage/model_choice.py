"""The choice of a model, for the widgets that run one."""

from pathlib import Path

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls.fields import Choice, ask_path
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.vessels.api import ModelLike
from retinal_vessels.vessels.registry import BUILT_IN, DEFAULT_MODEL

TRAINED, CLUSTERED = "trained here", "clustered here"
_BROWSE = "from a file…"


class ModelChoice(Choice):
    """Lists the built-in models, the trained one, and any file that is picked."""

    def __init__(self, stage: Stage) -> None:
        self._link = stage.link
        self._files: list[tuple[str, Path]] = []
        super().__init__(
            "model",
            lambda _: [
                *((name, name) for name in (*BUILT_IN, TRAINED, CLUSTERED)),
                *self._files,
                (_BROWSE, _BROWSE),
            ],
            "'default' is the built-in network. 'trained here' is the model of Train classifier, "
            "and 'clustered here' the one that FCM clustering ran last.",
        )
        self._following = True
        self.picked.connect(self._browse)
        stage.followers.append(self._follow)

    def _follow(self) -> None:
        """Follow the trained model, so that corrections count, until the user chooses."""
        if self._following:
            model = self._link.session.training.model
            self.display(TRAINED if model and not model.is_for_one_photograph else DEFAULT_MODEL)

    @property
    def is_chosen(self) -> bool:
        """Whether the user has chosen or trained a model, and not just left the default."""
        return not self._following or self.value == TRAINED

    def read(self) -> ModelLike:
        if self.value == CLUSTERED:
            if self._link.clustering is None:
                raise InputError("FCM clustering has not been run yet. Run it, or choose another.")
            return self._link.clustering
        if self.value != TRAINED:
            return self.value
        if (model := self._link.session.training.model) is None:
            raise InputError("No model has been trained yet. Train one, or choose another.")
        return model

    def _browse(self) -> None:
        self._following = False
        if self.value == _BROWSE:
            path = ask_path("Choose a model", "open", "*.rvm")
            if path:
                self._files.append((path.name, path))
                self.reset_choices()
            self.display(path or DEFAULT_MODEL)
