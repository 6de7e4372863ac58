"""Labels that say that there is no label."""

from collections.abc import Collection, Mapping
from typing import Any

from pll_jax.data.class_names import spelt_as
from pll_jax.errors import InputError, advice

# Not `none`, which is often a diagnosis or a kind of roof.
_WORDS = {"", "?", "??", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a"}
_DASHES = {"-", "--", "\u2013", "\u2014"}


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or one of pandas' gaps, which have no truth value."""
    kind = type(value).__name__
    return value is None or kind in ("NAType", "NaTType") or ("float" in kind and value != value)


def spells_gap(label: Any) -> bool:
    text = label.strip().casefold() if isinstance(label, str) else None
    return is_missing(label) or text in _WORDS or text in _DASHES


def is_minus_one(label: Any) -> bool:
    return _number(label) == "-1"


def gap_labels(uses: Mapping[Any, int], classes: Collection[Any] = ()) -> list[Any]:
    """Those of these labels that mean "not labelled".

    Args:
        uses: How often each label occurs.
        classes: Those that are known beforehand, which are no gaps however they are spelt.
    """
    if classes:
        respelt = spelt_as(names := {*classes, *map(str, classes)})
        gaps = [label for label in uses if spells_gap(label) or is_minus_one(label)]
        return [x for x in gaps if is_missing(x) or names.isdisjoint((respelt(x), _number(x)))]
    signs = _DASHES if "+" in uses else ()
    gaps = [label for label in uses if spells_gap(label) and label not in signs]
    said = {label: count for label, count in uses.items() if label not in gaps}
    return gaps + [label for label in said if is_minus_one(label) and _is_stray(label, said)]


def _is_stray(minus_one: Any, uses: Mapping[Any, int]) -> bool:
    """Whether -1 is neither a sign nor part of a scale."""
    others = {*map(_number, uses)} - {"-1"}
    if others == {"0", "1"} and uses[minus_one] > sum(uses.values()) / 2:
        cure = "If -1 means that there is no label, pass {classes:0,1}; if not, {classes:1,0,-1}."
        raise InputError("Most labels are -1, and the others are 0 and 1. ", *advice(cure))
    return others not in ({"0"}, {"1"}, {"0", "1"}) and not any(x[:1] == "-" for x in others)


def _number(label: Any) -> str:
    return str(label).removesuffix(".0")
