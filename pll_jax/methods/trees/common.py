"""What `pl-boost` and `pl-forest` share."""

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import filled_per_row
from pll_jax.methods.host import HostMethod
from pll_jax.methods.settings import balance_setting, noise_setting

_CELLS_A_SECOND = 1e6  # Filled cells x classes that one core grows trees on.
_CELLS_A_COLUMN = 100  # Each split looks at a column's bins, however few rows fill it.


class TreeMethod(HostMethod):
    balance: float = balance_setting()
    noise: float = noise_setting()

    model_name = "trees"
    takes_gaps = True

    def rows_within(self, seconds: float, data: Dataset) -> float:
        cells = _CELLS_A_SECOND * seconds / data.num_classes - _CELLS_A_COLUMN * data.num_features
        return cells / filled_per_row(data.features)
