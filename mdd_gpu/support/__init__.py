"""What every stage needs, and which knows nothing of models: diagnostics, files, the cache and tools."""
