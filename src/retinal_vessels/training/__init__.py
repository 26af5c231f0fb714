"""Training the networks. All that imports PyTorch is here, and only `api` loads without it."""
