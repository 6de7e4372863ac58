"""The data sets known by name: where each is published, by whom, and on what terms."""

import functools
import urllib.parse
from dataclasses import dataclass

from pll_jax.io.named import idx
from pll_jax.io.named.download import Remote


@dataclass(frozen=True)
class NamedSet:
    """A data set.

    Attributes:
        files: Each file's path inside a data folder, and its source.
        terms: The credit and terms of use, shown before a download.
        aliases: Other paths under which it is looked for, inside a data folder or absolute.
    """

    files: dict[str, Remote]
    terms: str
    aliases: tuple[str, ...] = ()


def _real_world(name: str, published: str, checksum: str, authors: str) -> NamedSet:
    url = (
        "https://raw.githubusercontent.com/pruirui/partial_label_realworld_dataset/"
        f"a43c823f1cf2575e7fc74bcdfc307463e0bd44bd/{urllib.parse.quote(published)}"
    )
    terms = (
        f"By {authors}; collected and prepared by Min-Ling Zhang "
        "(https://palm.seu.edu.cn/zhangml/Resources.htm). It belongs to its authors and is "
        "offered for academic use only."
    )
    return NamedSet({f"{name}.mat": Remote(url, checksum)}, terms, (published,))


def uci_table(content: bytes, features: str, label_first: bool = False) -> bytes:
    """A UCI data file as CSV with a header, the label last and any row id removed.

    Numbers are spelt one way, so that the checksum depends on their values alone.
    """
    names = features.split()
    lines = [",".join([*names, "class"])]
    for line in content.decode().splitlines():
        if cells := line.replace(",", " ").split():
            label = cells.pop(0 if label_first else -1)
            lines.append(",".join([*(repr(float(cell)) for cell in cells[-len(names) :]), label]))
    return "".join(f"{line}\n" for line in lines).encode()


def _uci(
    name: str, path: str, sha256: str, authors: str, features: str, label_first: bool = False
) -> NamedSet:
    remote = Remote(
        f"https://archive.ics.uci.edu/ml/machine-learning-databases/{path}",
        f"sha256:{sha256}",
        functools.partial(uci_table, features=features, label_first=label_first),
    )
    terms = (
        f"By {authors}, from the UCI Machine Learning Repository (https://archive.ics.uci.edu), "
        "whose page for the set gives its licence. Cite both."
    )
    return NamedSet({f"{name}.csv": remote}, terms)


def _images(
    name: str, url: str, kind: str, digests: list[str], terms: str, aliases: tuple[str, ...] = ()
) -> NamedSet:
    files = {
        f"{name}/{file}.gz": Remote(f"{url}/{file}.gz", f"{kind}:{digest}")
        for file, digest in zip(idx.FILES, digests, strict=True)
    }
    return NamedSet(files, terms, aliases)


def _cifar(classes: int, sha256: str) -> NamedSet:
    file = f"cifar-{classes}-binary.tar.gz"
    remote = Remote(f"https://www.cs.toronto.edu/~kriz/{file}", f"sha256:{sha256}")
    terms = f"CIFAR-{classes}, by Krizhevsky, Nair and Hinton. Cite Krizhevsky's report of 2009."
    return NamedSet({file: remote}, terms)


_CIFAR_10 = _cifar(10, "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd")
_CIFAR_10_VOTES = Remote(
    "https://raw.githubusercontent.com/UCSC-REAL/cifar-10-100n/"
    "49df7d8a69e355470c77c1c2f2424916325a394b/data/CIFAR-10_human.pt",
    "sha256:873e69c39cb9b5e97fb6bae2d60bb59b38a5cbc31d2b868f7903dcb2b9dd2310",
)

# No copy of their files has been at hand to load.
UNTRIED = ("soccer", "yahoo", "kuzushiji", "cifar10", "cifar100", "cifar10n")

SETS = {
    "lost": _real_world(
        "lost",
        "lost.mat",
        "sha256:42a8cc43e05578087e7b8ca194647829ec535dc4d0a86cf47f357c5eb3146e4f",
        "Cour et al.",
    ),
    "msrcv2": _real_world(
        "msrcv2",
        "MSRCv2.mat",
        "sha256:948e4d443a5450308f05aa689bc82d9bcc7af699a113a6a81c40ef337a20c393",
        "Liu and Dietterich",
    ),
    "birdsong": _real_world(
        "birdsong",
        "BirdSong.mat",
        "sha256:2170d46765a151ac80623d9a1242e0299802236e5574442bdb596bef90f50743",
        "Briggs et al.",
    ),
    "fgnet": _real_world(
        "fgnet",
        "FG-NET.mat",
        "sha256:5b8d43e40cee007f6438a7a74d600b5cf67ac596754a322ce91b0fc6811f45db",
        "Panis et al.",
    ),
    "soccer": _real_world(
        "soccer", "Soccer Player.mat", "git:3372e7350e06eba374c715e07fbd18e2555e00ec", "Zeng et al."
    ),
    "yahoo": _real_world(
        "yahoo",
        "Yahoo! News.mat",
        "git:c9c3c35a6562ece4dffca8e7997c4c9cdcd12354",
        "Guillaumin et al.",
    ),
    "glass": _uci(
        "glass",
        "glass/glass.data",
        "fd387739ca07871315fb269019222c850481e64430287aabc98160fdb2e9e723",
        "B. German",
        "RI Na Mg Al Si K Ca Ba Fe",
    ),
    "ecoli": _uci(
        "ecoli",
        "ecoli/ecoli.data",
        "19a550efd28f165bd058f13231514f519cf95746a2bd4eae9955a04de210342e",
        "K. Nakai",
        "mcg gvh lip chg aac alm1 alm2",
    ),
    "segment": _uci(
        "segment",
        "statlog/segment/segment.dat",
        "ec94e27a7ccef8713b2e646eef90f686df86ab3f7273f0a6efa52bf6e8187b1f",
        "the Vision Group, University of Massachusetts",
        "region_centroid_col region_centroid_row region_pixel_count short_line_density_5 "
        "short_line_density_2 vedge_mean vedge_sd hedge_mean hedge_sd intensity_mean rawred_mean "
        "rawblue_mean rawgreen_mean exred_mean exblue_mean exgreen_mean value_mean "
        "saturation_mean hue_mean",
    ),
    "letter": _uci(
        "letter",
        "letter-recognition/letter-recognition.data",
        "b578a95c6c61883d4babcb8d2a7e8bd854061957aa7f376a21fe1cf5c883ebb6",
        "D. Slate",
        "x_box y_box width high onpix x_bar y_bar x2bar y2bar xybar x2ybr xy2br x_ege xegvy y_ege "
        "yegvx",
        label_first=True,
    ),
    "mnist": _images(
        "mnist",
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "gunzip",
        [
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ],
        "MNIST, by LeCun, Cortes and Burges, who hold its copyright. Cite them.",
    ),
    "fashion": _images(
        "fashion",
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        "gunzip",
        [
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ],
        "Fashion-MNIST, by Xiao, Rasul and Vollgraf, under the MIT licence.",
        # Debian's package dataset-fashion-mnist installs the second.
        ("fashion-mnist", "/usr/share/datasets/fashion-mnist"),
    ),
    "kuzushiji": _images(
        "kuzushiji",
        "https://codh.rois.ac.jp/kmnist/dataset/kmnist",
        "md5",
        [
            "bdb82020997e1d708af4cf47b453dcf7",
            "e144d726b3acfaa3e44228e80efcd344",
            "5c965bf0a639b31b8f53240b1b52f4d7",
            "7320c461ea6c1c855c0b718fb2a4b134",
        ],
        "Kuzushiji-MNIST, by Clanuwat et al. (CODH), under the CC BY-SA 4.0 licence.",
        ("kmnist",),
    ),
    "cifar10": _CIFAR_10,
    "cifar100": _cifar(100, "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"),
    "cifar10n": NamedSet(
        _CIFAR_10.files | {"CIFAR-10_human.pt": _CIFAR_10_VOTES},
        f"{_CIFAR_10.terms} The votes are CIFAR-10N's, given by Mechanical Turk workers for Wei, "
        "Zhu, Cheng, Liu, Niu and Liu (ICLR 2022), under the CC BY-NC 4.0 licence.",
    ),
}
