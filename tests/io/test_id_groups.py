"""An id that repeats groups its rows."""

import numpy as np
import pandas as pd
import pytest

from pll_jax.cli import main
from tests.io.helpers import quietly

ROWS = np.arange(120)
PATIENTS = ROWS // 4
LABELS = PATIENTS % 6
TABLE = pd.DataFrame({"id": ROWS, "x": np.sin(ROWS), "label": LABELS})


@pytest.mark.parametrize(
    ("ids", "options", "groups"),
    [
        ({"patient_id": PATIENTS}, {}, PATIENTS),
        ({"patient": PATIENTS}, {"id": "patient"}, PATIENTS),
        ({"patient_id": PATIENTS, "family_id": ROWS // 8}, {}, ROWS // 8),
        ({"patient_id": PATIENTS, "nurse_id": ROWS % 7, "site_id": ROWS // 60}, {}, PATIENTS),
        ({"twin_id": np.where(ROWS < 2, "t", "")}, {}, (ROWS - 1).clip(min=0)),
        ({"patient_id": PATIENTS}, {"group": "id"}, ROWS),
        ({"patient_id": PATIENTS}, {"ignore": "patient_id"}, None),
        ({"label_id": LABELS + 10, "study_id": 1}, {}, None),
    ],
)
def test_groups(ids, options, groups):
    np.testing.assert_array_equal(quietly(TABLE.assign(**ids), **options).data.groups, groups)


def test_array_files_and_written_tables_have_the_same_groups(tmp_path):
    np.savez(tmp_path / "rows.npz", X=np.c_[ROWS, -ROWS], y=LABELS, ids=PATIENTS)
    arguments = [tmp_path / "rows.npz", "--flip", "pair:0.2", "-o", tmp_path / "rows.csv"]
    assert main(["corrupt", *map(str, arguments)]) == 0
    for name in ("rows.npz", "rows.csv"):
        source = quietly(tmp_path / name)
        assert (source.data.groups.tolist(), [*source.ids]) == (PATIENTS.tolist(), ["id"])
