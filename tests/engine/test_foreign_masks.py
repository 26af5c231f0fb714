"""Masks of arteries and veins as other tools write them, and files that are not read."""

import gzip

import numpy as np
import pytest
from phantoms import phantom, save
from PIL import Image
from scipy.io import savemat

import retinal_vessels as rv
from retinal_vessels.study.masks import measure_masks

KINDS = phantom().truth * np.where(np.arange(300) < 150, 1, 2).astype(np.uint8)[:, None]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def measured(file, **options):
    (row,), _ = measure_masks([file], file.parent / "out", **options)
    assert row["status"] == "ok", row["message"]
    return row


@pytest.mark.parametrize(
    "palette",
    [
        (0, 1, 2),
        (BLACK, (255, 0, 0), (0, 0, 255)),
        (WHITE, (255, 0, 0), (0, 0, 255)),
        (BLACK, (230, 20, 250), (10, 240, 250)),
    ],
)
def test_known_conventions_need_no_option(palette, tmp_path):
    file = save(tmp_path / "mask.png", np.uint8(palette)[KINDS])
    assert np.array_equal(rv.read_kinds(file), KINDS)
    wanted = rv.measure(KINDS > 0, kinds=KINDS).summary["artery_length"]
    assert measured(file)["artery_length"] == rv.measure(file).summary["artery_length"] == wanted


@pytest.mark.parametrize(
    ("palette", "artery", "vein"),
    [((0, 128, 255), "128", "255"), ((BLACK, (0, 255, 0), (255, 0, 0)), "green", "red")],
)
def test_one_option_settles_an_ambiguous_mask(palette, artery, vein, tmp_path):
    file = save(tmp_path / "mask.png", np.uint8(palette)[KINDS])
    row = measured(file)
    assert f"--artery {artery}" in row["message"] and "artery_length" not in row
    assert row["length"] == rv.measure(KINDS > 0).summary["length"]
    assert np.array_equal(rv.read_kinds(file, artery=artery), KINDS)
    right, swapped = measured(file, artery=artery), measured(file, artery=vein)
    assert right["artery_length"] == swapped["vein_length"] and not right["message"]
    with pytest.raises(rv.InputError, match="--artery"):
        rv.read_kinds(file)


def test_black_vessels_on_white_are_still_refused(tmp_path):
    file = save(tmp_path / "mask.jpg", np.uint8([WHITE, (10, 0, 0), (0, 0, 10)])[KINDS])
    with pytest.raises(rv.InputError, match="light vessels"):
        rv.read_labels(file)


def test_a_mask_with_a_soft_edge_has_no_two_trees(tmp_path):
    truth = phantom().truth
    soft = truth * np.uint8(128) + np.roll(truth, 1, axis=1) * np.uint8(127)
    with pytest.raises(rv.InputError, match="must mark arteries"):
        rv.read_kinds(save(tmp_path / "mask.png", soft))


def test_other_formats_are_named_and_not_called_damaged(tmp_path):
    np.save(tmp_path / "a.npy", KINDS)
    savemat(tmp_path / "b.mat", {"mask": KINDS})
    (tmp_path / "c.nii.gz").write_bytes(gzip.compress(bytes(344) + b"n+1\0" + KINDS.tobytes()))
    (tmp_path / "d.fda").write_bytes(b"FOCTFDA" + bytes(500))
    (tmp_path / "e.e2e").write_bytes(bytes(500))
    files = sorted(tmp_path.iterdir())
    for file, kind in zip(files, ("NumPy", "MATLAB", "NIfTI", "Topcon", "format"), strict=True):
        with pytest.raises(rv.InputError, match=f"{kind}.* is not read"):
            rv.measure(file)
    with pytest.raises(rv.InputError, match=r"No masks were found.*a\.npy"):
        measure_masks([tmp_path], tmp_path / "out")
    Image.fromarray(KINDS).save(tmp_path / "mask.png")
    _, remark = measure_masks([tmp_path], tmp_path / "out")
    assert all(file.name in remark for file in files)


def test_a_file_named_as_a_companion_of_no_mask_is_measured_or_named(tmp_path):
    for name in ("a", "a_kinds", "b_kinds", "c_probability"):
        Image.fromarray(KINDS).save(tmp_path / f"{name}.png")
    rows, remark = measure_masks([tmp_path], tmp_path / "out")
    assert [row["file"] for row in rows] == ["a.png", "b_kinds.png"]
    assert rows[1]["artery_length"] == rows[0]["artery_length"] > 0
    assert "c_probability.png" in remark and "a_kinds" not in remark


def test_real_masks_are_read(data, tmp_path, cli):
    assert "3 measured" in cli("measure", data / "masks", "-o", tmp_path, "--artery", "128")
    for file in (data / "masks").iterdir():
        summary = rv.measure(file, kinds=rv.read_kinds(file, artery=128)).summary
        assert summary["artery_length"] > 0 and summary["vein_length"] > 0
