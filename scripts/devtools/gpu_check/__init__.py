"""scripts/gpu-check. `bundle` makes a folder that needs no network, and `runner` does the checks in it."""
