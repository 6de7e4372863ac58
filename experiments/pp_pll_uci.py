"""PP-PLL, Fig. 1 and Table 2: four UCI sets in which a share p of the rows get r wrong labels."""

from experiments._recipes import PP_PLL_AND_RIVALS, PP_PLL_SELECTION
from experiments._running import Study, run

SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
# Fig. 1 draws r for each row; Table 2 fixes it.
FIGURE_FLIPS = [f"controlled:p={p}" for p in SHARES]
TABLE_FLIPS = {r: [f"controlled:p={p},r={r}" for p in SHARES] for r in (1, 2, 3)}
SMALL_SETS = ("glass", "ecoli", "segment")
LETTER = ("letter", "letter-part")  # The part is for the methods that need n x n matrices.
FIGURE, TABLE = (
    Study(
        datasets=(*SMALL_SETS, *LETTER),
        flips=flips,
        methods=PP_PLL_AND_RIVALS,
        protocol="half10",
        **PP_PLL_SELECTION,
    )
    for flips in (FIGURE_FLIPS, [flip for flips in TABLE_FLIPS.values() for flip in flips])
)

if __name__ == "__main__":
    run("pp_pll_uci", __doc__, FIGURE, TABLE)
