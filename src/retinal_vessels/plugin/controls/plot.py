"""A small matplotlib figure in the viewer's colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from magicgui.widgets import Container
from napari import Viewer
from napari.utils.theme import get_theme

if TYPE_CHECKING:
    from retinal_vessels.measurement.calibre.cross_sections import CrossSection


_MARGINS = 0.6, 0.42, 0.1, 0.04  # inches: left, below, right and above


def load_matplotlib() -> None:
    """Do matplotlib's slow import. A job calls this, so that the GUI thread need not."""
    import matplotlib.backends.backend_qtagg
    import matplotlib.figure  # noqa: F401


def plot_section(axes: Any, section: "CrossSection", unit: str, *, bare: bool = False) -> None:
    """Draw a vessel's profile with its edges. A `bare` plot has no numbers."""
    axes.plot(section.offsets, section.intensities, ".", color="#56b4e9", label="seen")
    axes.plot(section.offsets, section.fitted, color="#e69f00", label="fitted")
    for edge in section.edges:
        axes.axvline(edge, color="#009e73")
    axes.legend(frameon=False)
    if bare:
        axes.set(xticks=[], yticks=[], xlabel="across the vessel", ylabel="brightness")
        return
    calibre = section.edges[1] - section.edges[0]
    found = f"edges {calibre:.3g} {unit} apart" if calibre > 0 else "too thin to resolve"
    axes.set_xlabel(f"across the vessel ({unit}): {found}", parse_math=False)
    axes.set_ylabel("brightness")


class Plot(Container[Any]):
    """Takes no time until it is first drawn on."""

    def __init__(self, viewer: Viewer, tooltip: str) -> None:
        super().__init__(labels=False, tooltip=tooltip)
        self.margins = (0, 0, 0, 0)
        self._viewer = viewer
        self.canvas: Any = None

    @contextmanager
    def drawing(self) -> Iterator[Any]:
        """Yield fresh axes, and then show them."""
        from matplotlib import rc_context
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        if self.canvas is None:
            self.canvas = FigureCanvasQTAgg(Figure())
            self.canvas.setMinimumHeight(110)
            self.native.layout().addWidget(self.canvas)
        theme = get_theme(self._viewer.theme)
        ink, paper = theme.text.as_hex(), theme.background.as_hex()
        inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
        style: Any = {"axes.facecolor": paper, "font.size": 8, **dict.fromkeys(inked, ink)}
        figure = self.canvas.figure
        figure.clear()
        figure.set_facecolor(paper)
        with rc_context(style):
            axes = figure.add_subplot()
            axes.set_axes_locator(_inside_margins)
            yield axes
        self.canvas.draw_idle()

    def erase(self) -> None:
        if self.canvas is not None:
            self.canvas.figure.clear()
            self.canvas.draw_idle()


def _inside_margins(axes: Any, renderer: object) -> Any:
    """Leave the labels the same room in a plot of any size. A layout engine would be slower."""
    from matplotlib.transforms import Bbox

    width, height = axes.figure.get_size_inches()
    left, below, right, above = _MARGINS
    return Bbox.from_extents(left / width, below / height, 1 - right / width, 1 - above / height)
