"""Finding a pretrained encoder's files, in a folder or on the Hugging Face Hub."""

import contextlib
import functools
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pll_jax._files import is_offline
from pll_jax.encoders.identity import RECIPE, Encoder
from pll_jax.errors import InputError, advice

# Settings, vocabularies and weights. Neither code nor a pickle is among them.
_FILES = ("*.json", "*.txt", "*.model", "*.safetensors")
# Those that shape the vectors. Copies of a model differ in the others, such as its ONNX exports.
_ESSENTIAL = ("*config*.json", "modules.json", "tokenizer.json", "*.safetensors", "[0-9]*/*")
_SIGNS = {
    "text": ("tokenizer.json", "tokenizer_config.json", "vocab.txt"),
    "image": ("preprocessor_config.json", "processor_config.json"),
}
_E5 = re.compile(r"(?i)(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)")  # No file says so.


class Snapshot(NamedTuple):
    """One revision of an encoder, on this machine."""

    name: str
    folder: Path
    commit: str | None  # None for a folder of the user's.

    @property
    def kinds(self) -> list[str]:
        """Of the columns that it takes."""
        return [k for k, files in _SIGNS.items() if any((self.folder / f).exists() for f in files)]

    @property
    def encoder(self) -> Encoder:
        revision = self.commit or self._digest(_FILES)
        prefix = "query: " if _E5.search(self.name) else ""
        return Encoder(self.name, revision, self._digest(_ESSENTIAL, deep=False), prefix, RECIPE)

    def holds(self, known: Encoder) -> bool:
        """Whether it is the encoder that a model knows, wherever that was."""
        if self.commit == known.revision:
            return True
        if known.digest:
            return known.digest == self.encoder.digest
        # The Hub's client notes the commit that it has copied a file from.
        notes = self.folder.glob(".cache/huggingface/download/config.json.metadata")
        commits = (self.folder.name, *(note.read_text()[:40] for note in notes))
        return known.revision in (*commits, self._digest(_FILES), self._digest(_FILES, hidden=True))

    def _digest(self, patterns: Iterable[str], deep: bool = True, hidden: bool = False) -> str:
        found = self.folder.rglob if deep else self.folder.glob
        hasher = hashlib.sha256()
        for path in sorted({path for pattern in patterns for path in found(pattern)}):
            is_shown = not any(part[0] == "." for part in path.relative_to(self.folder).parts)
            if any(map(path.match, _FILES)) and (hidden or is_shown):
                hasher.update(_file_digest(path, path.stat().st_size, path.stat().st_ctime_ns))
        return hasher.hexdigest()[:40]


def fetch(name: str, known: Encoder | None = None) -> Snapshot:
    """The encoder in the folder `name`, else the Hub's: the one that is `known`, or its newest."""
    with encoder_errors(name):
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own may fail.
        if folder.is_dir():
            snapshot = Snapshot(str(folder.resolve()), folder.resolve(), None)
        elif folder.is_absolute() or name.startswith("."):
            cure = advice("Name its new place with {encoder}." if known else "Check the path.")
            raise InputError(f"The encoder's folder {name!r} does not exist. ", *cure)
        else:
            folder = _download(name, known.revision if known else None)
            snapshot = Snapshot(name, folder, folder.name)
        if known and not snapshot.holds(known):
            cure = advice("Name a copy of the earlier one with {encoder}, or fit the model again.")
            raise InputError(
                f"The encoder {name!r} has changed since the model was trained. ", *cure
            )
        _check_usable(name, folder)
    return snapshot


@contextlib.contextmanager
def encoder_errors(name: str) -> Iterator[None]:
    """Word a failure of the Hugging Face libraries, which may be of any type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        cause = "".join(filter(str.isprintable, cause))
        cure = advice("Check its name and the network, or give {encoder} a model's folder.")
        if isinstance(error, ImportError):
            cure = ["It needs `pip install 'pll-jax[encoders]'`, and any package named here."]
        raise InputError(f"The encoder {name!r} cannot be used ({cause}). ", *cure) from None


def _download(name: str, commit: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download, utils

    files = functools.partial(snapshot_download, name, revision=commit, allow_patterns=[*_FILES])
    with contextlib.nullcontext() if sys.stderr.isatty() else utils.disable_progress_bars():
        try:
            return Path(files(local_files_only=is_offline()))
        except errors.LocalEntryNotFoundError:
            if not is_offline():
                raise
    raise InputError(
        f"The encoder {name!r} is not on this machine, and PLL_JAX_OFFLINE forbids downloads. ",
        *advice("Unset that variable, or give {encoder} a folder with a copy of the model."),
    )


@functools.lru_cache(maxsize=64)
def _file_digest(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _check_usable(name: str, folder: Path) -> None:
    if not (folder / "config.json").is_file():
        raise FileNotFoundError("the folder has no config.json")
    config = json.loads((folder / "config.json").read_bytes())
    # Without its code, such a model may still load, as another network with random weights.
    if "AutoModel" in config.get("auto_map", ()):
        raise InputError(
            f"The encoder {name!r} needs code of its own, which pll-jax never runs. Choose a "
            "model that is built into transformers."
        )
    if "pretrained_cfg" in config:
        raise InputError(
            f"The encoder {name!r} is in the format of timm, which pll-jax does not read. Choose "
            "one in that of transformers, such as 'microsoft/resnet-50' or 'facebook/dinov2-small'."
        )
    weighted = {folder, *(path.parent for path in folder.glob("[0-9]*/pytorch_model.bin"))}
    if not all(any(each.glob("*.safetensors")) for each in weighted):
        raise InputError(
            f"The encoder {name!r} lacks weights in safetensors format, and pll-jax never loads "
            "pickled ones. Choose another, or convert it with `save_pretrained`."
        )
