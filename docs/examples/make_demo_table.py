"""Print the table of `make demo`: the made-up leaves of the manual, but more of them."""

import csv
import sys

import numpy as np
from make_examples import HEADER, leaves

rows, _ = leaves(1500, 1, np.random.default_rng(0))
csv.writer(sys.stdout, lineterminator="\n").writerows([HEADER, *rows])
