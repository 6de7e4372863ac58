"""Which variable of a file plays which role."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.cells import cell_text

_NAMES = {
    "features": "data|x|features?|fea|images",
    "candidates": "p(artial)?(target|label)s?|yp|partialy|candidate(label)?s|candidatelabel",
    "votes": "votes|(vote)?counts",
    "truth": "targets?|y|(logit|true)?labels?|(ground)?truth",
    "classes": "classes|(class|label)names",
} | {role: role.replace("_", "") for role in ("feature_names", "examples_in", "ids", "id_names")}
_MOST_FILLED_IN = 2**24  # Cells of a sparse matrix of features.


@dataclass(frozen=True)
class Variables:
    """What a file holds, and for each role (`truth`, `test_truth`, ...) the name of its own."""

    held: dict[str, Any]  # An array, a sparse matrix, or the description of what is unreadable.
    names: dict[str, str]

    def __contains__(self, role: str) -> bool:
        return role in self.names

    def array(self, role: str, *, keep_sparse: bool = False) -> Any:
        """The role's variable, as a dense array unless it is sparse, large and may stay so."""
        name, value = quoted(self.names[role]), self.held[self.names[role]]
        if isinstance(value, str):
            raise InputError(f"{name} is {value}. Save it as a plain matrix.")
        if hasattr(value, "toarray"):
            with limits.parsing(f"a sparse matrix, in {name}"):
                value = value.tocsc()
                value.check_format(full_check=True)  # `toarray` trusts the indices.
            if keep_sparse and math.prod(value.shape) > _MOST_FILLED_IN:
                return value
            limits.check_cells(*value.shape)
            value = value.toarray()
        if np.size(value) == 0:
            raise InputError(f"{name} is empty: there are no rows. Save the data again.")
        return np.asarray(value)

    def is_called(self, role: str, word: str) -> bool:
        return word in _key(self.names.get(role, ""))

    def texts(self, role: str) -> list[str]:
        """The role's variable as a flat list of text; empty if there is none."""
        value = self.held.get(self.names.get(role, ""))
        return [*map(text_of, value.ravel())] if isinstance(value, np.ndarray) else []

    def refusal(self, cause: str, cure: str) -> InputError:
        """One that also lists what the file holds."""
        sizes = {k: " x ".join(map(str, np.shape(v))) or "no matrix" for k, v in self.held.items()}
        held = ", ".join(f"{name} ({size})" for name, size in [*sizes.items()][:30])
        return refusal(f"{cause} The file holds {held or 'nothing'}.", cure)


def text_of(value: Any) -> str:
    """One name or number, perhaps wrapped in a MATLAB cell, as text; several as a list."""
    items = np.ravel(value).tolist()
    return cell_text(items[0] if len(items) == 1 else [*map(text_of, items)] or None).strip()


def find_variables(held: dict[str, Any], options: ReadOptions) -> Variables:
    """Match variables to roles by name: in any case, with or without underscores."""
    found, no_truth = Variables(held, {}), (options.truth or "").lower() == "none"
    given = {"features": options.features, "candidates": ",".join(options.candidates)}
    given |= {"truth": None if no_truth else options.truth, "group": options.group}
    for role, wanted in ((role, wanted) for role, wanted in given.items() if wanted):
        names = [name for name in held if f".{_key(name)}".endswith(f".{_key(wanted)}")]
        if len(names := [wanted] if wanted in held else names) != 1:
            raise found.refusal(f"{quoted(wanted)} is not one variable.", f"Give {{{role}}} one.")
        found.names[role] = names[0]
    places = {x: _place_and_role(x) for x, value in held.items() if np.shape(value) != (0, 0)}
    scope, fitting = _scope(places, [*found.names.values()]), dict[str, list[str]]()
    for name, (place, role) in places.items():
        is_free = name not in found.names.values() and role not in found and scope in (None, place)
        if role and is_free and not (no_truth and role.endswith("truth")):
            fitting.setdefault(role, []).append(name)
    for role, names in fitting.items():
        if names[1:] and role.removeprefix("test_") in ("features", "candidates", "truth"):
            cure = "Keep one." if role.startswith("test_") else f"Choose with {{{role}}}."
            raise found.refusal(f"{listed(names)} all fit the {role.replace('_', ' ')}.", cure)
        found.names[role] = names[0]
    for split in ("", "test_"):
        _add_stand_ins(found, split, [x for x in places if not places[x][1]])
    if "features" not in found:
        raise found.refusal("No variable is named like features.", "Name one with {features}.")
    return found


def _add_stand_ins(found: Variables, split: str, unnamed: list[str]) -> None:
    """Votes may serve as candidates, and the only other matrix of as many rows as features."""
    names, held = found.names, found.held
    if (votes := names.pop(f"{split}votes", None)) and _is_matrix(held[votes]):
        names.setdefault(f"{split}candidates", votes)
    labels = filter(None, (names.get(split + role) for role in ("candidates", "truth")))
    rows = {max(np.shape(held[name]), default=0) for name in labels}
    own = [x for x in unnamed if x not in names.values() and ("test" in _key(x)) == bool(split)]
    fitting = [name for name in own if _is_matrix(held[name]) and rows <= {*held[name].shape}]
    if len(fitting) == 1 and (rows or not split):
        names.setdefault(f"{split}features", fitting[0])


def _is_matrix(value: Any) -> bool:
    return np.ndim(value) > 1 and min(value.shape[:2]) > 1 and value.dtype.kind in "biuf"


def _key(name: str) -> str:
    return re.sub(r"[_\- ]", "", name.lower())


def _place_and_role(name: str) -> tuple[str, str]:
    """The struct that a variable is in, and the role that its name gives it, or ""."""
    place, _, key = re.sub(r"\b(train|test)\.(?!.*\.)", r"\1", _key(name)).rpartition(".")
    stem = re.sub(r"^(train|test)|(train|test)$", "", key, count=1)
    role = next((role for role, names in _NAMES.items() if re.fullmatch(names, stem)), "")
    return place, role and "test_" * ("test" in (key[:4], key[-4:])) + role


def _scope(places: dict[str, tuple[str, str]], chosen: list[str]) -> str | None:
    """The one struct that holds both features and labels, so that results beside it don't count."""
    pairs = {*places.values()}
    labels = "candidates" if any(role == "candidates" for _, role in pairs) else "truth"
    whole = {place for place, role in pairs if role == labels and (place, "features") in pairs}
    whole &= {_place_and_role(name)[0] for name in chosen} or whole
    return whole.pop() if len(whole) == 1 else None
