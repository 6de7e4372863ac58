import pickle

import pytest

from pll_jax import InputError, PLLWarning, load_data
from pll_jax.cli import main
from pll_jax.errors import Option, advice, warn


def test_a_message_keeps_its_text_and_its_options():
    parts = ("The column '--id' of a --b.csv is odd. Pass ", Option("header_line", 4), ".")
    error = pickle.loads(pickle.dumps(InputError(*parts)))
    with pytest.warns(PLLWarning) as caught:
        warn(*parts)
    for message in (error, caught[0].message):
        assert str(message) == f"{parts[0]}header_line=4."
        assert message.with_flags == f"{parts[0]}--header-line 4."
        assert message.options == [parts[1]]


def test_each_caller_is_told_a_cure_that_works(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("x,--note,label\n" + "".join(f"{i},note {i},{'ab'[i % 2]}\n" for i in range(6)))
    assert main(["info", str(path)]) == 2
    assert "--ignore='--note'" in capsys.readouterr().err
    with pytest.raises(InputError, match="ignore='--note'"):
        load_data(path)
    assert load_data(path, ignore="--note").num_features == 1


@pytest.mark.parametrize(
    ("value", "typed"),
    [
        ("note", "--id note"),
        ("\\n", "--id '\\n'"),
        ("-1", "--id='-1'"),
        ("it's $5", """--id 'it'"'"'s $5'"""),
        (["a", "b,c"], """--id 'a,"b,c"'"""),
    ],
)
def test_advice_is_typed_as_a_shell_and_as_python_take_it(value, typed):
    error = InputError(*advice("Pass {id}, {truth:none} or {classes}.", value, classes=None))
    assert error.with_flags == f"Pass {typed}, --truth none or --classes."
    assert str(error) == f"Pass id={value!r}, truth='none' or classes=."
