"""Analyse the sample with the installed package, in Python and on the command line."""

import math
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from PIL import Image

import retinal_vessels as rv
from retinal_vessels.sample import sample_photograph

folder = Path(sys.argv[1])
folder.mkdir()
photograph, results = folder / "sample.bmp", folder / "results"
Image.fromarray(sample_photograph()).save(photograph)

row = rv.analyse(photograph).row()
assert (row["status"], row["laterality"]) == ("ok", "left"), row
assert 0.6 < row["avr"] < 0.9, row

command = [sys.executable, "-m", "retinal_vessels", "segment", "--measure"]
subprocess.run([*command, photograph, "-o", results], check=True)
(avr,) = rv.open_study(results).table()["avr"]
assert math.isclose(avr, row["avr"], rel_tol=1e-4), avr

libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "onnxruntime"))
print(f"Python {sys.version.split()[0]}, {libraries}: AVR {avr:.4f}")
