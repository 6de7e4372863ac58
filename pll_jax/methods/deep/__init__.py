"""Methods that see each row in several views. They are made for images.

`augment` names the first, weak view and `strong` the second. On vectors, every view hides a tenth
of the features. `warm_up_share` is a share of the epochs. CE is the cross-entropy towards a row's
beliefs. Each follows its authors' code; `crosel`, `ill` and `umip` were not checked against their
papers' text or figures.
"""
