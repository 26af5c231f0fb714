"""Segment and measure blood vessels in photographs of the retina.

The public names are listed in ``__init__.pyi``, and each is imported on first use.
"""

import os

import lazy_loader

# ONNX Runtime reports to its maker unless this is set before it loads. Workers inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ.get("ORT_DISABLE_TELEMETRY") or "1"

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
