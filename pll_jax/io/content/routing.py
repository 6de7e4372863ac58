"""Which of the encoders that the user names serves which column."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pll_jax.encoders import hub
from pll_jax.encoders.identity import Encoder
from pll_jax.errors import InputError
from pll_jax.io.layout import Column
from pll_jax.io.messages import listed, refusal


def route_encoders(names: Sequence[str], kinds: Collection[str]) -> dict[str, Encoder]:
    """By kind of column, the encoder that takes it. One made for that kind alone comes first."""
    if names and not kinds:
        raise refusal(
            "The encoder has nothing to encode.", "Name a column with {text} or {images}."
        )
    snapshots = [hub.fetch(name) for name in dict.fromkeys(names)]
    routes: dict[str, Encoder] = {}
    for kind in kinds:
        able = [each.encoder for each in snapshots if kind in each.kinds]
        best = [each.encoder for each in snapshots if each.kinds == [kind]] or able
        if len(best) > 1:
            raise InputError(f"{listed(x.name for x in best)} all take {kind}s. Keep one encoder.")
        if best:
            routes[kind] = best[0]
    for each in (each for each in snapshots if each.encoder not in routes.values()):
        takes = " and ".join(f"{kind}s" for kind in each.kinds) or "neither texts nor images"
        cause = f"The encoder {each.encoder.name!r} takes {takes}, and has no column to encode."
        raise refusal(cause, "Choose another, or name its column with {text} or {images}.")
    return routes


def with_moved_encoders(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """A model's columns, whose encoders may now be in the folders `names`."""
    own = {column.encoder: column.encoder.name for column in columns if column.encoder}
    known = [*own.values()]
    for moved in (hub.fetch(name) for name in names if name not in known):
        if not (same := [*filter(moved.holds, own)]):
            cause = f"The model has {listed(known) or 'no encoder'}, and {moved.name!r} is another."
            raise refusal(cause, "Leave out {encoder}, or fit the model again.")
        own |= dict.fromkeys(same, moved.name)
    return [
        replace(c, encoder=replace(c.encoder, name=own[c.encoder])) if c.encoder else c
        for c in columns
    ]
