"""What a column's name says. It is read by its words, whatever its case or prefix."""

import functools
import re
import unicodedata

# Labelling tools put this before the columns that were uploaded to them.
_UPLOADED = re.compile(r"^(data|input|fields)[.:](?=.)", re.I)
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2}|Id\b)")
_CLASS_COLUMN = re.compile(r"(candidate|label|class|score)s?(?:[ _.-](.+)|(\d+))", re.I | re.S)
_OUTPUTS = ("answer", "output", "responses")  # What they put before the answers.

_WHO = (
    "voter|worker|annotator|rater|label+er|judge|coder|user|expert|reviewer|reader|participant"
    "|assessor|grader|evaluator|tagger|performer"
)
_WHAT = "label|vote|answer|choice|response|annotation|rating|judge?ment"
_ROLES = {
    "id": r"(.*_)?(id|uuid|guid)|hitid",
    "sets": r"candidates|candidate_labels|partial_labels?|partial_target",
    "label": r"labels?|class|species|target|y",
    "truth": r"truth|ground_truth|true_label|true_class|verified|gold_(label|answer)",
    "remark": r"(note|comment|remark)s?",
    # The others matter only among votes.
    "item": r"(item|task|example|instance|sample|unit|subject|row|index|hit)(_?ids?)?",
    "voter": rf"({_WHO})(_?(id|name))?|(complet|label+|annotat|classifi|identifi|rat|cod)ed_by",
    "person": r"who|person|observer|volunteer|contributor|e_?mail",
    "answer": rf"({_WHAT})s?|class|species|scientific_name|target|candidates|candidate_labels",
    "count": r"counts?|n|(n_|num_)?votes|times|freq(uency)?",
    "share": r"share|proportion|fraction|percent(age)?|score|probability|prob",
    "total": r"total(_\w+)?|(n_|num_)?votes",
    "outcome": r"(majority|consensus)(_vote|_label|_answer)?",
    "one voter": rf"({_WHO})_?\w+|({_WHAT})_?[1-9]\d*|(rule|lf)_?\d+",
    "bookkeeping": r"(vote|annotation|assignment|classification|inner|server)_?id|lead_time"
    r"|(created|updated|inserted)_at|status|agreement|metadata|(\w+_)?suggestions?(_\w+)?",
}


def is_uploaded(name: str) -> bool:
    return bool(_UPLOADED.match(name))


def as_uploaded(name: str) -> str:
    """`text` for `data.text`."""
    return _UPLOADED.sub("", name)


@functools.lru_cache(2**16)
def column_key(name: str) -> str:
    """Names match in any case, with spaces and hyphens read as `_`."""
    name = unicodedata.normalize("NFC", as_uploaded(name))
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@functools.lru_cache(2**16)
def words(name: str) -> str:
    """`assignment_worker_id` for `ASSIGNMENT:workerId`."""
    return _BETWEEN_WORDS.sub("_", name).strip("_").lower()


def is_named(name: str, *roles: str) -> bool:
    """Whether the whole name is usual for one of these roles."""
    return any(re.fullmatch(_ROLES[role], words(name)) for role in roles)


def unprefixed(name: str) -> str:
    """What follows a prefix such as `OUTPUT:` or `Answer.`."""
    return re.split("[.:]", name)[-1]


def ends_as(name: str, *roles: str) -> bool:
    """Whether the name is usual for one of these roles, with or without its prefix."""
    return is_named(name, *roles) or is_named(unprefixed(name), *roles)


def is_id(name: str) -> bool:
    return is_named(name, "id")


def is_truth(name: str) -> bool:
    return is_named(as_uploaded(name), "truth") or name.startswith("GOLDEN:")


def is_answer(name: str) -> bool:
    """Among votes, such as `label`, `Answer.category` and `OUTPUT:result`."""
    prefix, *rest = re.split("[.:]", name)
    is_output = bool(rest) and words(prefix) in _OUTPUTS
    is_output |= rest == ["value"] and is_named(prefix, "answer")
    return (
        (is_output or ends_as(name, "answer"))
        and not ends_as(name, "remark")
        and not is_uploaded(name)
    )


def after_output(name: str) -> str:
    """`cat` for `OUTPUT:cat`, `Answer.kind.cat` and `Answer.cat.on`."""
    prefix, *rest = re.split("[.:]", name.removesuffix(".on"))
    return rest[-1] if rest and words(prefix) in _OUTPUTS else name


def class_column(name: str) -> tuple[str, str] | None:
    """`label` and `cat` for `label_cat`; `label` and `1` for `label1`."""
    match = _CLASS_COLUMN.fullmatch(name)
    return (match[1].lower(), match[2] or match[3]) if match else None


def suggests_role(name: str) -> bool:
    """Whether a column of this name might be detected as something other than a feature."""
    return is_named(name, "id", "sets", "label") or is_truth(name) or bool(class_column(name))
