"""The canvas: geometry, painting, mouse and keys, export."""
