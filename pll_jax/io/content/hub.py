"""Finding a pretrained encoder's files, in a folder or on the Hugging Face Hub."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pll_jax.errors import InputError
from pll_jax.io.layout import Encoder
from pll_jax.io.messages import refusal, spelt_out
from pll_jax.io.named.download import is_offline

# Settings, vocabularies and weights. Neither code nor a pickle is among them.
_FILES = ("*.json", "*.txt", "*.model", "*.safetensors")
_SIGNS = {
    "text": ("tokenizer.json", "tokenizer_config.json", "vocab.txt"),
    "image": ("preprocessor_config.json", "processor_config.json"),
}


class Snapshot(NamedTuple):
    """One revision of an encoder, on this machine."""

    encoder: Encoder
    folder: Path

    @property
    def kinds(self) -> list[str]:
        """Of the columns that it takes."""
        return [k for k, files in _SIGNS.items() if any((self.folder / f).exists() for f in files)]


def fetch(name: str, revision: str | None = None) -> Snapshot:
    """The encoder in the folder `name`, else the Hub's: at `revision`, or its newest."""
    with encoder_errors(name):
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own may fail.
        if folder.is_dir():
            encoder = Encoder(str(folder.resolve()), _folder_digest(folder))
        elif folder.is_absolute() or name.startswith("."):
            cure = "Name its new place with {encoder}." if revision else "Check the path."
            raise refusal(f"The encoder's folder {name!r} does not exist.", cure)
        else:
            folder = _download(name, revision)
            encoder = Encoder(name, folder.name)
        if revision not in (None, encoder.revision):
            cure = "Name a copy of the earlier one with {encoder}, or fit the model again."
            raise refusal(f"The encoder {name!r} has changed since the model was trained.", cure)
        _check_harmless(name, folder)
    return Snapshot(encoder, folder)


@contextlib.contextmanager
def encoder_errors(name: str) -> Iterator[None]:
    """Word a failure of the Hugging Face libraries, which may be of any type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = spelt_out(" ".join(str(error).split())[:300]) or type(error).__name__
        cure = "Check its name and the network, or give {encoder} a folder that transformers loads."
        if isinstance(error, ImportError):
            cure = "Encoders need `pip install 'pll-jax[encoders]'`, and any package named here."
        raise refusal(f"The encoder {name!r} cannot be used ({cause}).", cure) from None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, utils

    with contextlib.nullcontext() if sys.stderr.isatty() else utils.disable_progress_bars():
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=[*_FILES], local_files_only=is_offline()
            )
        )


def _folder_digest(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise FileNotFoundError("the folder has no config.json")
    hasher = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.rglob(pattern)):
        with path.open("rb") as file:
            hasher.update(hashlib.file_digest(file, "sha256").digest())
    return hasher.hexdigest()[:40]


def _check_harmless(name: str, folder: Path) -> None:
    # Without its code, such a model may still load, as another network with random weights.
    if "AutoModel" in json.loads((folder / "config.json").read_bytes()).get("auto_map", ()):
        raise InputError(
            f"The encoder {name!r} needs code of its own, which pll-jax never runs. Choose a "
            "model that is built into transformers."
        )
    weighted = {folder, *(path.parent for path in folder.glob("[0-9]*/pytorch_model.bin"))}
    if not all(any(each.glob("*.safetensors")) for each in weighted):
        raise InputError(
            f"The encoder {name!r} lacks weights in safetensors format, and pll-jax never loads "
            "pickled ones. Choose another, or convert it with `save_pretrained`."
        )
