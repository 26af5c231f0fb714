"""The small U-Net: running it needs ONNX Runtime, and training it needs PyTorch."""
