import sys

from pll_jax.cli import main

sys.exit(main())
