"""Embedding in JAX and in PyTorch: CPU seconds of a new process on one core, and their agreement.

python -m benchmarks.encoders [texts] [photographs] [first-row] [--store]

It needs PLL_JAX_DATA with `taxonomy` and `crowd/labelme`, and the extras `benchmarks` and
`encoders`. No cache of embeddings or of compiled programs is used.
"""

import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import _figures

TEXT, IMAGE = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
_START = (
    "import sys, numpy; name, kind, out = sys.argv[1:]; items = sys.stdin.read().splitlines()\n"
)
_JAX = """
from pathlib import Path
from pll_jax.encoders import cache, hub
from pll_jax.io.content.embeddings import embeddings
from pll_jax.io.messages import Report
items = items if kind == "text" else [*map(Path, items)]
cache.cache_folder = lambda part: Path(tempfile.mkdtemp(dir=Path(out).parent))
numpy.save(out, embeddings(hub.fetch(name).encoder, kind, items, Report()))
"""
_TORCH = {
    "text": """
from sentence_transformers import SentenceTransformer
numpy.save(out, SentenceTransformer(name).encode(items))
""",
    "image": """
import torch, transformers
from PIL import Image
processor = transformers.AutoImageProcessor.from_pretrained(name)
model = torch.inference_mode()(transformers.AutoModel.from_pretrained(name))
parts = ([*map(Image.open, items[at : at + 8])] for at in range(0, len(items), 8))
numpy.save(out, torch.cat([model(**processor(x, return_tensors="pt"))[1] for x in parts]))
""",
}


def timed(code: str, name: str, kind: str, items: list[str], out: Path) -> tuple[float, np.ndarray]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", f"import tempfile; {_START}{code}", name, kind, out]
    subprocess.run(command, input="\n".join(items), text=True, check=True, capture_output=True)
    vectors = np.load(out)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=["texts", "photographs", "first-row"])
    args, data = parser.parse_args(), Path(os.environ["PLL_JAX_DATA"])
    figures = _figures.Figures("encoders", args.store)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    texts = pd.read_csv(data / "taxonomy/trec.csv").text.drop_duplicates().tolist()
    with tempfile.TemporaryDirectory() as name:
        zipfile.ZipFile(data / "crowd/labelme/images.zip").extractall(folder := Path(name))
        photographs = sorted(map(str, folder.rglob("*.jpg")))
        cases = {
            "texts": ("3,000 questions, MiniLM", TEXT, "text", texts[:3000]),
            "photographs": ("500 photographs, DINOv2 small", IMAGE, "image", photographs[:500]),
            "first-row": ("one question, MiniLM", TEXT, "text", texts[:1]),
        }
        for title, encoder, kind, items in map(cases.__getitem__, args.cases):
            (ours, own), (theirs, other) = (
                timed(code, encoder, kind, items, folder / "vectors.npy")
                for code in (_JAX, _TORCH[kind])
            )
            cosine = (own * other).sum(axis=1).min()
            figures.add(title, {"JAX": ours, "PyTorch": theirs, "least cosine": cosine})


if __name__ == "__main__":
    main()
