"""The Data panel. All but `panel` needs NumPy or pyqtgraph, and so is loaded with the first values."""
