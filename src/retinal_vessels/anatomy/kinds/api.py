"""Arteries and veins: a network maps them in the photograph, and a vote labels any vessel mask."""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.anatomy.kinds.links import find_links
from retinal_vessels.anatomy.kinds.network import run_network, working_image
from retinal_vessels.anatomy.kinds.pieces import MapReader, Pieces, cut_pieces
from retinal_vessels.anatomy.kinds.vote import vote
from retinal_vessels.anatomy.model import AnatomyModelLike, load_anatomy_model
from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.threads import serial_blas
from retinal_vessels.tree.drawing import Labeller, draw_labels
from retinal_vessels.tree.junctions import find_junctions
from retinal_vessels.tree.kinds import UNKNOWN
from retinal_vessels.tree.rooting import artery_head_start
from retinal_vessels.tree.segments import Segments
from retinal_vessels.tree.tracing import trace_segments

_GREY_CERTAINTY = 0.9
_UNDECIDED, _INHERITED = 2, 0.7  # logits: of a segment that its tree may sway, and by how much
_PAIR_CONTRAST = 0.5  # between the logits on its two sides, without which the map cannot part it
_PAIR_LOGIT = -1  # two vessels taken for one do more harm than one taken for two


@dataclass(frozen=True, eq=False)
class ArteryMap:
    """How likely a vessel at each place is to be an artery, or the `reason` why that is unknown.

    `values` is a small uint8 (h, w) that covers the photograph's whole frame, from 0 (surely a
    vein) to 255 (surely an artery). It means nothing away from the vessels.
    """

    values: Bytes | None
    reason: str = ""


def artery_map(photograph: Photograph, model: AnatomyModelLike = "default") -> ArteryMap:
    """Run the artery/vein network, which needs neither a vessel mask nor the disc."""
    model = load_anatomy_model(model, "kinds")
    if photograph.bright_vessels:
        return ArteryMap(None, "arteries and veins cannot be told apart where vessels are bright")
    values, certainty = run_network(working_image(photograph), model)
    if certainty < _GREY_CERTAINTY and photograph.is_grey:
        return ArteryMap(None, "arteries and veins look too alike in this grey photograph")
    return ArteryMap(values)


def label_kinds(values: Bytes, vessels: Mask, segments: Segments | None = None) -> Bytes:
    """Label every pixel of a vessel mask: 1 artery, 2 vein, or 3 both, at a crossing.

    `values` are those of the photograph's `ArteryMap`. The network is not run again, and neither
    is the mask traced again if its `segments` are given.
    """
    reader = MapReader(values, vessels.shape)
    if segments is None:
        segments = trace_segments(vessels, np.ones_like(vessels))
    kinds = np.zeros(vessels.shape, np.uint8)
    if len(segments):
        kinds = draw_labels(segments, vessels, _voted(cut_pieces(segments, reader), reader))
    specks = np.flatnonzero(vessels & (kinds == 0))
    places = np.column_stack(np.divmod(specks, vessels.shape[1]))
    kinds.flat[specks] = np.where(reader.logits(places) > 0, ARTERY, VEIN)
    return kinds


def _voted(pieces: Pieces, reader: MapReader) -> Labeller:
    """Label each piece by the vote. The map divides one that is an artery beside a vein."""
    with serial_blas:
        belief, pair = vote(find_links(pieces), load_anatomy_model("default", "kinds").parts)
    belief = belief + _inherited(pieces, belief)
    kind, paired = np.where(belief > 0, ARTERY, VEIN).astype(np.uint8), pair > _PAIR_LOGIT
    # The two part at a logit of 0, unless the map leans to one kind across the whole piece.
    lower, upper = np.sort([pieces.mean(side) for side in pieces.sides.T], axis=0)
    paired &= upper - lower > _PAIR_CONTRAST
    dividing = np.clip(0, lower + 0.3 * (upper - lower), lower + 0.7 * (upper - lower))

    def label(point: AnyArray, places: AnyArray) -> AnyArray:
        piece = pieces.lines.owner[point]
        labels, in_pair = kind[piece], np.flatnonzero(paired[piece])
        is_artery = reader.logits(places[in_pair]) > dividing[piece[in_pair]]
        labels[in_pair] = np.where(is_artery, ARTERY, VEIN)
        return labels

    return label


def _inherited(pieces: Pieces, belief: AnyArray) -> AnyArray:
    """Return a logit for each piece that leans an undecided segment to the tree it grows from."""
    segments = pieces.segments
    overall = segments.lines.mean(pieces.lines.per_point(belief))
    kinds = np.select([overall > _UNDECIDED, overall < -_UNDECIDED], [ARTERY, VEIN], UNKNOWN)
    head_start = artery_head_start(segments, find_junctions(segments), kinds)
    lean = _INHERITED * np.tanh(head_start / 2) * (kinds == UNKNOWN)
    return lean[segments.lines.owner[pieces.lines.middles]]
