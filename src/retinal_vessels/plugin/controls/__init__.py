"""The pieces that widgets are built from. They know nothing of eyes or layers."""
