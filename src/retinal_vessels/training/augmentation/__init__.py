"""Making training patches look like other eyes and cameras.

Each network has its own mix of the effects. The vessel network's takes four times as long as the
others', and takes away the colours that tell arteries from veins.
"""
