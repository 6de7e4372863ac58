"""Which variable of a file plays which role."""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.files import Unreadable, Variables
from pll_jax.io.messages import listed, quoted
from pll_jax.io.options import ReadOptions

_NAMES = {
    "features": "data x features feature fea images",
    "candidates": "partialtarget partialtargets ptarget yp partialy plabels plabel partiallabels "
    "partiallabel candidatelabels candidatelabel candidates",
    "votes": "votes",
    "counts": "counts votecounts",
    "truth": "target targets y logitlabels labels label truelabels truelabel truth groundtruth",
    "classes": "classes classnames labelnames",
    "feature_names": "featurenames",
    "examples_in": "examplesin",
    "ids": "ids",
    "id_names": "idnames",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_SPLIT_ROLES = ("features", "candidates", "truth")
_MOST_FILLED_IN = 2**24  # Cells of a sparse matrix of features.


@dataclass(frozen=True)
class Roles:
    """A file's variables, and for each role (`truth`, `test_truth`, ...) the name of its own."""

    variables: Variables
    names: dict[str, str]

    def __contains__(self, role: str) -> bool:
        return role in self.names

    def array(self, role: str, *, keep_sparse: bool = False) -> Any:
        """The role's variable, as a dense array unless it is sparse, large and may stay so."""
        name = self.names[role]
        value = self.variables[name]
        if isinstance(value, Unreadable):
            raise InputError(f"{quoted(name)} is {value.description}. Save it as a plain matrix.")
        if hasattr(value, "toarray"):
            with limits.parsing(f"a sparse matrix, in {quoted(name)}"):
                value = value.tocsc()
                value.check_format(full_check=True)  # `toarray` trusts the indices.
            if keep_sparse and math.prod(value.shape) > _MOST_FILLED_IN:
                return value
            limits.check_cells(*value.shape)
            value = value.toarray()
        if np.size(value) == 0:
            raise InputError(f"{quoted(name)} is empty: there are no rows. Save the data again.")
        return np.asarray(value)

    def is_called(self, role: str, word: str) -> bool:
        return word in _key(self.names.get(role, ""))

    def texts(self, role: str) -> list[str]:
        """The role's variable as a flat list of text."""
        return [text_of(value) for value in self.array(role).ravel()]

    def refusal(self, cause: str) -> InputError:
        """An error that also lists what the file holds."""
        held = [f"{name} ({_description(value)})" for name, value in self.variables.items()]
        rest = ", ..." if len(held) > 30 else ""
        return InputError(f"{cause} The file holds: {', '.join(held[:30]) or 'nothing'}{rest}.")


def text_of(value: Any) -> str:
    """One name or number, perhaps wrapped in a MATLAB cell, as text."""
    items = np.ravel(value).tolist()
    if len(items) != 1:
        return "|".join(map(text_of, items))
    (item,) = items
    if isinstance(item, float):
        return "" if item != item else repr(item).removesuffix(".0")
    return (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip()


def find_roles(variables: Variables, options: ReadOptions) -> Roles:
    """Match variables to roles by name: in any case, with or without underscores."""
    roles = Roles(variables, {})
    if len(options.candidates) > 1:
        raise roles.refusal("--candidates takes one variable here.")
    no_truth = (options.truth or "").lower() == "none"
    given = {
        "features": options.features,
        "candidates": next(iter(options.candidates), None),
        "truth": None if no_truth else options.truth,
        "group": options.group,
    }
    chosen = {role: _named(roles, name, role) for role, name in given.items() if name}
    scope = _scope(roles, chosen)
    fitting: dict[str, list[str]] = {}
    for name, value in variables.items():
        place, role = _place_and_role(name)
        unused = name not in chosen.values() and role not in chosen and np.shape(value) != (0, 0)
        if role and unused and scope in (None, place):
            fitting.setdefault(role, []).append(name)
    for role, names in fitting.items():
        if no_truth and role.endswith("truth"):
            continue
        if len(names) > 1 and role.removeprefix("test_") in _SPLIT_ROLES:
            cure = f"Choose with --{role}." if role in _SPLIT_ROLES else "Keep one of them."
            raise roles.refusal(f"{listed(names)} all fit the {role.replace('_', ' ')}. {cure}")
        roles.names[role] = names[0]
    roles.names.update(chosen)
    _let_votes_stand_in(roles)
    _add_unnamed_features(roles)
    if "features" not in roles:
        raise roles.refusal("No variable is named like features. Name one with --features.")
    return roles


def _let_votes_stand_in(roles: Roles) -> None:
    """Votes or their counts are the candidates of a split that has no others."""
    for split, kind in itertools.product(("", "test_"), ("votes", "counts")):
        name = roles.names.pop(split + kind, None)
        if name and _is_matrix(roles.variables[name]):
            roles.names.setdefault(f"{split}candidates", name)


def _add_unnamed_features(roles: Roles) -> None:
    """The only other numeric matrix with as many examples as a split's labels is its features."""
    for split in ("", "test_"):
        own = [roles.names.get(split + role) for role in _SPLIT_ROLES[1:]]
        rows = {max(np.shape(roles.variables[name]), default=0) for name in own if name}
        fitting = [
            name
            for name, value in roles.variables.items()
            if name not in roles.names.values()
            and not _place_and_role(name)[1]
            and ("test" in _key(name)) == bool(split)
            and _is_matrix(value)
            and rows <= {*value.shape}
        ]
        if len(fitting) == 1 and (rows or not split):
            roles.names.setdefault(f"{split}features", fitting[0])


def _is_matrix(value: Any) -> bool:
    shape = np.shape(value)
    return len(shape) > 1 and min(shape[:2]) > 1 and value.dtype.kind in "biuf"


def _key(name: str) -> str:
    return re.sub(r"[_\- ]", "", name.lower())


def _place_and_role(name: str) -> tuple[str, str | None]:
    """The struct that a variable is in, and the role that its name gives it."""
    *structs, key = _key(name).split(".")
    if structs and structs[-1] in ("train", "test"):
        key = structs.pop() + key
    role = _ROLE_OF.get(re.sub(r"^(train|test)|(train|test)$", "", key, count=1))
    if role and "test" in (key[:4], key[-4:]):
        role = f"test_{role}"
    return ".".join(structs), role


def _named(roles: Roles, wanted: str, role: str) -> str:
    names = [wanted] if wanted in roles.variables else []
    names = names or [name for name in roles.variables if _key(name) == _key(wanted)]
    names = names or [name for name in roles.variables if _key(name).endswith(f".{_key(wanted)}")]
    if len(names) != 1:
        found = "several variables" if names else "no variable"
        raise roles.refusal(f"--{role} {quoted(wanted)} names {found}. Give one in full.")
    return names[0]


def _scope(roles: Roles, chosen: dict[str, str]) -> str | None:
    """The one struct that holds both features and labels, so that results beside it don't count."""
    found: dict[str, set[str | None]] = {}
    for place, role in map(_place_and_role, roles.variables):
        found.setdefault(place, set()).add(role)
    whole = [p for p, held in found.items() if "features" in held and held & {*_SPLIT_ROLES[1:]}]
    if chosen:
        whole = [p for p in whole if p in (_place_and_role(name)[0] for name in chosen.values())]
    if len(whole) != 1:
        return None
    elsewhere = any("candidates" in held for held in found.values())
    return whole[0] if "candidates" in found[whole[0]] or not elsewhere else None


def _description(value: Any) -> str:
    if isinstance(value, Unreadable):
        return value.description
    return " x ".join(map(str, np.shape(value))) or "one value"
