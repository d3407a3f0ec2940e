"""Models in memory and on disk: elements, types, expressions, loading and saving."""
