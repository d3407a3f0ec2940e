"""Where mdd-gpu keeps its own files."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("MDD_GPU_CACHE") or platformdirs.user_cache_dir("mdd-gpu")).absolute()


def state_folder() -> Path:
    return Path(os.environ.get("MDD_GPU_STATE") or platformdirs.user_state_dir("mdd-gpu")).absolute()
