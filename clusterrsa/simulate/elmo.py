"""ELMo files with random weights, which stand in for the published ones."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.embeddings.contextual.bilm import weight_shapes
from clusterrsa.kernels.draws import generator


def _options(letter: int, filters: list[int], cell: int, state: int) -> dict[str, Any]:
    return {
        "char_cnn": {
            "activation": "relu",
            "embedding": {"dim": letter},
            "filters": list(enumerate(filters, 1)),
            "max_characters_per_token": 50,
            "n_characters": 262,
            "n_highway": 2,
        },
        "lstm": {
            "cell_clip": 3,
            "dim": cell,
            "n_layers": 2,
            "proj_clip": 3,
            "projection_dim": state,
            "use_skip_connections": True,
        },
    }


SMALL = _options(8, [16, 32, 32], 64, 16)
FULL_SIZE = _options(16, [32, 32, 64, 128, 256, 512, 1024], 4096, 512)


def write_elmo(folder: Path, options: dict[str, Any] = SMALL, seed: int = 0) -> None:
    """Write `options.json` and `weights.hdf5` into a folder."""
    import h5py

    rng = generator(seed, "ELMo weights")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "options.json").write_text(json.dumps(options, indent=2))
    with h5py.File(folder / "weights.hdf5", "w") as file:
        for name, shape in weight_shapes(options).items():
            inputs = 1 if name == "char_embed" else math.prod(shape[:-1])
            scale = inputs**-0.5 if len(shape) > 1 else 0
            file[name] = rng.standard_normal(shape, np.float32) * scale
