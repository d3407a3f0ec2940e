"""What the panels that hold text do with it, apart from their widgets."""
