"""Embeds pictures with a pretrained model, from Hugging Face or from a folder."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from calib.core.metrics.distances import packed
from calib.errors import BadInput
from calib.text.progress import progress

DEFAULT_MODEL = "facebook/dinov2-small"

# A later upload under the same name would change every embedding.
_REVISIONS = {DEFAULT_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
# Time goes with the pixels, and this model takes any multiple of 14. Its own default is 224.
_SIDES = {DEFAULT_MODEL: 140}
# Safetensors alone, since other formats of weights can run code.
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Embedder:
    """Embeds pictures with a `model`: a name on Hugging Face, or an absolute path."""

    model: str

    @classmethod
    def named(cls, given: str) -> "Embedder":
        """The embedder that a user's words stand for.

        A name never depends on what is on disk, so a folder `a/b` is written `./a/b`.
        """
        given = given.strip() or DEFAULT_MODEL
        return cls(
            given if _HUB_NAME.fullmatch(given) else str(Path(given).expanduser().absolute())
        )

    def __call__(self, image: Image.Image) -> bytes:
        return _embed(_network(self.model), image)

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, (self.model,)

    @property
    def recipe(self) -> str:
        return f"embed:{self.model}".removesuffix(f":{DEFAULT_MODEL}")

    def fetch(self) -> None:
        with progress("Fetching the model"):
            _folder(self.model)

    def load(self) -> None:
        with progress("Loading the model"):
            _network(self.model)

    @property
    def digest(self) -> str:
        """A short digest of the model's files, and of the size of its input."""
        return _digest(self.model)


class _Network(NamedTuple):
    module: Any
    size: tuple[int, int]
    mean: Any
    deviation: Any


def _in_worker(model: str) -> Embedder:
    """Loads the model as a worker starts, so that no file's timeout pays for it."""
    with suppress(ImportError, BadInput):  # its first file then gives the reason
        import torch

        torch.set_num_threads(1)  # a scan runs one process on each core
        _network(model)
    return Embedder(model)


def _embed(network: _Network, image: Image.Image) -> bytes:
    import torch

    # The whole picture is squeezed in. The usual crop to its centre would hide its edges.
    small = image.convert("RGB").resize(network.size, Image.Resampling.BICUBIC)
    levels = (np.asarray(small) / 255 - network.mean) / network.deviation
    pixels = torch.from_numpy(levels.astype(np.float32)).permute(2, 0, 1)[None]
    pixels = pixels.to(network.module.device)
    with torch.inference_mode():
        if hasattr(network.module, "get_image_features"):  # one that reads text too, such as CLIP
            found = network.module.get_image_features(pixel_values=pixels).pooler_output[0]
        else:
            # Not the pooler, whose weights are random where a checkpoint lacks them.
            states = network.module(pixel_values=pixels).last_hidden_state[0]
            found = states.mean(dim=(1, 2)) if states.ndim == 3 else states[0]
    return packed(found.cpu().numpy())


@cache
def _network(model: str) -> _Network:
    """Loads a model, and tries it on one picture."""
    import torch
    from transformers import AutoModel

    folder = _folder(model)
    try:
        settings = json.loads((folder / _FILES[1]).read_bytes())
        size = settings.get("crop_size") or settings["size"]
        sides = size if isinstance(size, dict) else {"shortest_edge": size}
        width, height = (
            _SIDES.get(model) or sides.get(side) or sides["shortest_edge"]
            for side in ("width", "height")
        )
        with _quiet_loading():
            module, loading = AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        if lacking := [key for key in loading["missing_keys"] if "pooler" not in key]:
            raise ValueError(f"its weights lack {min(lacking)}")
        mean, deviation = (np.array(settings.get(k, 0.5)) for k in ("image_mean", "image_std"))
        network = _Network(module.eval(), (width, height), mean=mean, deviation=deviation)
        _embed(network, Image.linear_gradient("L"))
    except Exception as error:  # each kind of model fails in its own way
        raise BadInput(
            f"The model {model} cannot embed pictures: {_first_line(error)}. Choose a vision model "
            f"that transformers loads, such as {DEFAULT_MODEL}."
        ) from error
    return _accelerated(network)


def _accelerated(network: _Network) -> _Network:
    """Moves the network to a GPU, if torch has one that has room for it and runs it."""
    import torch

    if torch.accelerator.is_available():
        with suppress(Exception):  # each sort of GPU fails in its own way
            moved = network._replace(
                module=deepcopy(network.module).to(torch.accelerator.current_accelerator())
            )
            _embed(moved, Image.linear_gradient("L"))
            return moved
    return network


@cache
def _folder(model: str) -> Path:
    """The folder of the model's files. Hugging Face is asked only if its cache lacks them."""
    if not _HUB_NAME.fullmatch(model):
        if lacking := [name for name in _FILES if not Path(model, name).is_file()]:
            raise BadInput(f"{model} is not a model's folder: it has no {lacking[0]}.")
        return Path(model)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = _REVISIONS.get(model)
    try:
        paths = [try_to_load_from_cache(model, name, revision=revision) for name in _FILES]
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(model, name, revision=revision) for name in _FILES]
    except Exception as error:  # from the network, the hub or the disk
        raise BadInput(
            f"The model {model} cannot be fetched from Hugging Face: {_first_line(error)}. "
            f"It needs {', '.join(_FILES)}. For a folder, write embed:./{model}."
        ) from error
    return Path(str(paths[0])).parent


@cache
def _digest(model: str) -> str:
    digest = hashlib.sha256(str(_SIDES.get(model, "")).encode())
    for name in _FILES:
        with (_folder(model) / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:8]


@contextmanager
def _quiet_loading() -> Iterator[None]:
    from transformers.utils import logging

    level = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
