"""The published figures: accuracies in percent, with each paper's own significance marks."""

from typing import NamedTuple


class Figure(NamedTuple):
    value: float
    mark: str  # ● where the paper's method is significantly better, ○ where it is worse.
    text: str


def _parsed(table: str) -> dict[tuple[str, str | None, str], Figure]:
    """The figures by data set, flip and method."""
    methods, *lines = (line.split() for line in table.strip().splitlines())
    figures = {}
    for problem, *cells in lines:
        dataset, _, flip = problem.partition("/")
        for method, cell in zip(methods, cells, strict=True):
            text = cell.rstrip("●○")
            figures[dataset, flip or None, method] = Figure(float(text), cell[len(text) :], text)
    return figures


PLL_BC_TABLE_1 = _parsed("""
                        pll-bc  rc      cc      proden  dnpl    lws
mnist/binomial:0.2      98.76   98.66   98.56●  98.56●  98.66   98.52●
mnist/binomial:0.5      98.44   98.33   98.27●  98.34   98.14   98.06●
fashion/binomial:0.2    89.84   89.30●  88.78●  89.82   89.55   89.80
fashion/binomial:0.5    88.95   88.53●  88.36●  88.87   88.42●  88.73
kuzushiji/binomial:0.2  93.43   92.10●  91.72●  92.99●  92.73●  92.71
kuzushiji/binomial:0.5  91.41   91.20   90.81●  90.64●  90.63   90.82●
mnist/pair:0.2          98.78   98.74   98.71   98.73   98.68   98.71
mnist/pair:0.5          98.69   98.44●  98.39●  98.65   98.61   98.64
fashion/pair:0.2        90.48   90.11●  90.16●  90.35   90.24●  90.36
fashion/pair:0.5        90.27   90.15   89.99●  90.10   90.13   90.26
kuzushiji/pair:0.2      94.02   93.42●  93.36●  93.59●  93.32●  93.96
kuzushiji/pair:0.5      93.87   93.36●  92.91●  93.20●  93.33   93.69
""")
PLL_BC_TABLE_2 = _parsed("""
          pll-bc  proden  dnpl    rc      cc      lws     pl-knn  pl-svm  pl-ecoc ipal
lost      79.41   76.11●  75.67●  78.70   77.72●  78.97   34.14●  71.74●  67.38●  73.08●
birdsong  71.97   71.81   71.79   71.65   71.85   65.07●  64.37●  45.40●  74.15   71.27●
msrcv2    44.66   44.54   44.03   47.38   45.22   39.48●  43.29●  31.46●  46.53   52.39
soccer    57.43   56.42●  54.84●  56.75   56.32●  51.56●  49.23●  38.56●  29.49●  55.01●
yahoo     67.96   67.40●  67.27   67.90   67.91   46.41●  41.30●  51.56●  61.81●  66.76●
""")
PP_PLL_TABLE_3 = _parsed("""
          pp-pll  gm-pll  pl-knn  pl-svm  pl-ecoc
lost      74.8    73.7●   33.2●   63.9●   70.3●
msrcv2    54.6    53.0●   41.7●   41.7●   50.5●
yahoo     55.4    62.9○   45.7●   63.6○   66.2○
birdsong  85.0    66.3●   61.4●   66.2●   74.0●
fgnet     12.8    6.5●    3.7●    5.8●    4.0●
""")
# PP-PLL's wins, ties and losses for r = 1, 2, 3 and in all, as printed.
PP_PLL_TABLE_2 = {
    "pl-leaf": ("26/1/1", "26/2/1", "26/2/0", "79/3/2"),
    "pl-knn": ("28/0/0", "26/2/0", "26/1/1", "80/3/1"),
    "pl-svm": ("28/0/0", "28/0/0", "28/0/0", "84/0/0"),
    "pl-ecoc": ("28/0/0", "26/2/0", "25/2/1", "79/4/1"),
    "gm-pll": ("19/7/2", "14/9/5", "16/8/4", "49/24/11"),
}
# The best that we could check, from features alone.
BEST = {
    "lost": ("79.4", "PLL-BC, ten folds"),
    "msrcv2": ("60.2", "VI-PLL, five folds"),
    "birdsong": ("76.2", "VI-PLL, five folds"),
    "fgnet": ("6.5", "GM-PLL, protocol in doubt"),
}
