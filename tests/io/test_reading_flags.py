import argparse
import dataclasses
import inspect

import pytest

from pll_jax import InputError, load_data
from pll_jax.cli.reading import add_reading_arguments, read_options, read_source
from pll_jax.io.options import ReadOptions
from tests.io.helpers import PIPES, as_csv, assert_is_the_data, columns


def parsed(*arguments):
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    return parser.parse_args(arguments)


def test_flags_keywords_and_options_have_the_same_names():
    fields = {field.name for field in dataclasses.fields(ReadOptions)}
    assert set(vars(parsed())) == fields
    assert set(inspect.signature(load_data).parameters) == {"source", *fields}
    assert read_options(parsed()) == ReadOptions()


def test_lists_join_by_commas_or_repeat():
    args = parsed(
        "--ignore", 'a, "b,c"', "--ignore", "d", "--unknown", "no, idea", "--delimiter=tab"
    )
    options = read_options(args)
    assert options.ignore == ("a", "b,c", "d")
    assert (options.unknown, options.delimiter) == (("no, idea",), "\t")


@pytest.mark.parametrize(
    "argument",
    [
        "--missing=mean",
        "--delimiter=::",
        "--decimal=;",
        "--encoding=rot13",
        "--header-line=0",
        "--separator=",
        "--classes=a,a",
        "--examples-in=up",
    ],
)
def test_a_bad_value_names_its_flag(argument):
    with pytest.raises(InputError) as caught:
        read_options(parsed(argument))
    assert argument.partition("=")[0] in caught.value.with_flags


def test_what_was_detected_goes_to_standard_error(write, capsys):
    path = write(as_csv(columns(species=PIPES), ";"))
    assert_is_the_data(read_source(str(path), parsed()))
    output = capsys.readouterr()
    assert output.out == ""
    assert all(word in output.err for word in ("semicolons", "'species'", "1 row allows every"))
