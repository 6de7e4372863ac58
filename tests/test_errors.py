import pickle

import pytest

from pll_jax import InputError, PLLWarning, load_data
from pll_jax.cli import main
from pll_jax.errors import advice, command_spelling, warn

RESPELT = [
    ("Pass --separator / to split.", "Pass separator='/' to split."),
    (r"Pass --separator '\n'.", r"Pass separator='\n'."),
    ("Use --decimal . or --decimal , (so).", "Use decimal='.' or decimal=',' (so)."),
    ("Pass --missing median or --truth none.", "Pass missing='median' or truth='none'."),
    ("Raise it (--memory, PLL_JAX_MEMORY).", "Raise it (memory=, PLL_JAX_MEMORY)."),
    ("Pass --header-line 4, or --out DIR.", "Pass header_line=4, or out=DIR."),
    ("As in --unknown='N/A'.", "As in unknown='N/A'."),
    ("That is --candidates ash,elm,oak", "That is candidates='ash,elm,oak'"),
    ("Say --classes 0,1,... or --classes 10,2.", "Say classes='0,1,...' or classes='10,2'."),
    ("If so, pass --candidates maybe.", "If so, pass candidates='maybe'."),
    ("It is tuned (--set). --group needs more.", "It is tuned (grid=). group= needs more."),
    ("The rows' ids: use --id, the model's too.", "The rows' ids: use id=, the model's too."),
    ("""Pass --ignore "it's --id" or --id 'a'.""", """Pass ignore="it's --id" or id='a'."""),
    ("my --id file.csv: ' --id ' needs --id.", "my --id file.csv: ' --id ' needs id=."),
    ("Run `pll-jax fit --out A` on --id.csv.", "Run `pll-jax fit --out A` on --id.csv."),
]


@pytest.mark.parametrize(("written", "shown"), RESPELT)
def test_python_callers_read_arguments_and_the_command_flags(written, shown):
    assert str(InputError(written)) == shown
    assert str(pickle.loads(pickle.dumps(InputError(written)))) == shown
    with pytest.warns(PLLWarning) as caught:
        warn(written)
    assert str(caught[0].message) == shown
    with command_spelling():
        assert str(InputError(written)) == written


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
