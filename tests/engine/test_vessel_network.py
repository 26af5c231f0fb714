"""The built-in vessel network sees the eye, and not the file."""

import io

import numpy as np
import pytest
import skimage.data
from phantoms import dice, strokes_on
from PIL import Image
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.anatomy.model import load_anatomy_model
from retinal_vessels.networks.runtime import Network, image_planes
from retinal_vessels.vessels.network.model import GRAPH, NetworkModel
from retinal_vessels.vessels.settings import NetworkSettings

LUMINANCE = np.array([0.299, 0.587, 0.114])


@pytest.fixture(scope="module")
def retina():
    """The middle of a real photograph, at half size, with the scale of the whole."""
    return np.asarray(Image.fromarray(skimage.data.retina()).reduce(2))[180:520, 180:520]


def mask_of(pixels, model="default"):
    settings = rv.PhotographSettings(diameter=700)
    fov = np.ones(pixels.shape[:2], bool)
    return rv.segment(pixels, model, fov=fov, settings=settings, warn=False).mask


def test_colour_detail_is_not_seen(retina):
    noise = np.random.default_rng(0).normal(0, 4, retina.shape)
    recoloured = retina + noise - (noise @ LUMINANCE)[..., None]
    for other in (recoloured, retina @ LUMINANCE):
        assert dice(mask_of(other.round().clip(0, 255).astype(np.uint8)), mask_of(retina)) > 0.96


def test_saving_again_keeps_the_area(retina):
    Image.fromarray(retina).save(file := io.BytesIO(), "JPEG", quality=75)
    dark = 0.4 * retina + np.random.default_rng(0).normal(0, 2, retina.shape)
    for other in (
        np.asarray(Image.open(file)),
        ndimage.gaussian_filter(retina, 1, axes=(0, 1)),
        dark.round().clip(0, 255).astype(np.uint8),
        retina[..., ::-1],
    ):
        assert mask_of(other).sum() == pytest.approx(mask_of(retina).sum(), rel=0.06)


def test_a_refined_model_keeps_the_network_that_it_was_made_with(eye, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx", reason="altering a graph needs the 'train' extra")
    graph = onnx.load_from_string(rv.load_model("default").parts[GRAPH])
    bias = next(each for each in graph.graph.initializer if each.name.endswith("head.bias"))
    bias.raw_data = (onnx.numpy_helper.to_array(bias) + 2).tobytes()
    earlier = NetworkModel(NetworkSettings(), {GRAPH: graph.SerializeToString()})
    with monkeypatch.context() as patch:
        patch.setattr("retinal_vessels.vessels.refine.model.built_in_network", lambda: earlier)
        model = rv.train([rv.Example(eye.image, strokes_on(eye))], "refine")
        then = rv.segment(eye.image, model)
    model.save(tmp_path / "m.rvm")
    assert np.array_equal(rv.segment(eye.image, tmp_path / "m.rvm").probability, then.probability)
    assert then.mask.sum() > rv.segment(eye.image).mask.sum()


def test_the_eight_bit_networks_give_the_same_sums_on_any_processor():
    onnx = pytest.importorskip("onnx", reason="reading a graph needs the 'train' extra")
    for model in (rv.load_model("default"), load_anatomy_model("default", "kinds")):
        stored = onnx.load_from_string(model.parts[GRAPH]).graph.initializer
        kernels = [each for each in stored if each.name.endswith("weight_quantized")]
        largest = max(
            np.abs(onnx.numpy_helper.to_array(each).astype(int)).max() for each in kernels
        )
        assert 2 * 255 * largest < 2**15  # AVX2 adds two products in 16 bits, and VNNI in 32


def test_training_starts_from_the_network_that_ships(retina):
    torch = pytest.importorskip("torch", reason="training needs the 'train' extra")
    from retinal_vessels.training.export import from_onnx
    from retinal_vessels.training.vessels.network import VesselNetwork

    graph = rv.load_model("default").parts[GRAPH]
    image = image_planes(retina, np.ones(retina.shape[:2], bool), 32)
    (shipped,) = Network(graph).run({"image": image}, ["probability"])
    trainable, _ = from_onnx(VesselNetwork(), graph)(torch.from_numpy(image))
    assert dice(shipped > 0.5, trainable.detach().numpy() > 0.5) > 0.985
