"""What a model remembers of its encoder."""

import dataclasses
from typing import Any

RECIPE = 2  # Raised whenever the same content and encoder would give another vector.


@dataclasses.dataclass(frozen=True)
class Encoder:
    """A pretrained network: its name on the Hub and a commit, or its folder and a hash of that.

    Attributes:
        digest: Of its weights and settings, by which a copy is known.
        prefix: What stands before each text.
        recipe: With 1, of an output with a map for each channel only the first map is kept.
        tuning: A hash of the `changes`.
        changes: What fine-tuning has added to its weights, as nested dicts of arrays.
    """

    name: str
    revision: str
    digest: str = ""
    prefix: str = ""
    recipe: int = 1
    tuning: str = ""
    changes: Any = dataclasses.field(default=None, compare=False, repr=False)
