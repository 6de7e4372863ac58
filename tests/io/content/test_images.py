import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import pll_jax
from pll_jax.cli import main
from pll_jax.io.content import images
from pll_jax.io.content.images import pixels
from pll_jax.methods.auto import Auto
from tests.io.content.samples import labelled, pictures, table, texts
from tests.io.helpers import quietly, refused, warned

LABELS, SETS = labelled(24)


def test_photographs_look_as_a_viewer_shows_them(tmp_path):
    upright = np.zeros((400, 240), np.uint8)
    upright[:200], upright[200:, :120] = 255, 100
    grey, exif = Image.fromarray(upright), Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    clear = np.dstack([upright * (upright < 255), 255 * (upright < 255)]).astype(np.uint8)
    folder = tmp_path / "my photos"
    folder.mkdir()
    grey.convert("RGB").rotate(90, expand=True).save(folder / "phone.JPG", exif=exif)
    grey.convert("CMYK").save(folder / "print.jpg")
    grey.convert("P").save(folder / "palette.gif")
    grey.resize((1500, 90)).save(folder / "e\u0301.webp")
    Image.fromarray(upright.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray(upright / np.float32(255)).save(folder / "float.tif")
    Image.fromarray(clear).save(folder / "alpha.png")
    grey.save(folder / "two.jpg", "MPO", save_all=True, append_images=[grey.rotate(180)])
    names = [file.name.replace("e\u0301", "é") for file in folder.iterdir()]
    path = table(tmp_path / "t.csv", SETS[:8], photo=[f"my photos\\{name}" for name in names])
    source = quietly(path, images="photo")
    corners = source.data.features[:, [4, 4, -4, -4], [4, -4, 4, -4]].astype(int)
    assert_allclose(corners, np.broadcast_to([[255], [255], [100], [0]], (8, 4, 3)), atol=4)
    assert {*source.images["photo"]} == {*folder.iterdir()}


@pytest.mark.parametrize(
    ("top", "kind", "name"),
    [
        *((2**bits - 1, np.uint16, "deep.png") for bits in (8, 10, 12, 14, 16)),
        (4095, np.uint16, "deep.tif"),
        *((top, np.float32, "float.tif") for top in (1.01, 255.5, 4095)),
    ],
)
def test_the_depth_of_a_grey_image_is_that_of_its_values(tmp_path, top, kind, name):
    ramp = np.tile(np.linspace(0, 1, 32), (32, 1))
    Image.fromarray((ramp * top).astype(kind)).save(tmp_path / name)
    assert_allclose(pixels(tmp_path / name, 32, 32)[..., 0], ramp * 255, atol=1.5)


@pytest.mark.parametrize("top", [4095, 65535])
def test_colours_may_use_fewer_than_their_sixteen_bits(tmp_path, top):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    colours = np.random.default_rng(0).random((32, 32, 3))
    lines = b"".join(b"\0" + row.tobytes() for row in (colours * top).astype(">u2"))
    header = b"IHDR" + struct.pack(">IIBBBBB", 32, 32, 16, 2, 0, 0, 0)
    chunks = map(chunk, (header, b"IDAT" + zlib.compress(lines), b"IEND"))
    (tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    assert_allclose(pixels(tmp_path / "deep.png", 32, 32), colours * 255, atol=1)


def test_a_missing_broken_or_empty_image_is_named(tmp_path):
    names = pictures(tmp_path, LABELS)
    whole = (tmp_path / names[0]).read_bytes()
    (tmp_path / "cut.png").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "page.jpg").write_text("<html>")

    def with_third(cell):
        return table(tmp_path / "t.csv", SETS, photo=[*names[:2], cell, *names[3:]])

    for cell in ("gone.jpg", "pics", "cut.png", "page.jpg", "x" * 280):
        refused(with_third(cell), "line 4", cell, images="photo")
    refused(with_third("https://example.invalid/a.jpg"), "not fetched", images="photo")
    source = warned(with_third(""), "no image in 1 row", "line 4", images="photo")
    assert source.images["photo"][2] is None
    assert np.ptp(source.data.features[2]) == 0


def test_each_refusal_names_its_cure(tmp_path):
    path = table(tmp_path / "t.csv", SETS, photo=pictures(tmp_path, LABELS), age=[3, 5] * 12)
    refused(path, "--images photo")
    warned(path, "--images photo", text="photo")
    refused(path, "--encoder", "--ignore age", images="photo")
    source = quietly(path, images="photo", id="photo", ignore="age")
    assert [*source.ids] == ["photo"]
    assert Auto().entrants(source.data)[0][0].model == "convnet"


def test_a_convnet_learns_from_paths_and_predicts_from_another_folder(tmp_path, capsys):
    paths = [tmp_path / name for name in pictures(tmp_path, LABELS)]
    settings = {"model": "convnet", "epochs": 12, "batch_size": 8, "learning_rate": 0.005}
    classifier = pll_jax.PartialLabelClassifier("pll-bc", settings).fit(paths, SETS)
    classifier.save(tmp_path / "m")
    (other := tmp_path / "other").mkdir()
    names = pictures(other, LABELS[:6], seed=1)
    assert classifier.predict([str(other / name) for name in names]).tolist() == LABELS[:6]
    assert main(["predict", str(tmp_path / "m"), str(table(other / "n.csv", image=names))]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    assert all(label in line for label, line in zip(LABELS[:6], lines, strict=True))
    with pytest.raises(pll_jax.InputError, match=r"row 2.*'gone\.png' does not exist"):
        classifier.predict([paths[0], "gone.png"])


def test_corrupt_writes_the_paths_and_texts_again(tmp_path):
    path = table(tmp_path / "t.csv", photo=pictures(tmp_path, LABELS), label=LABELS)
    (output := tmp_path / "other/o.csv").parent.mkdir()
    flip = ["corrupt", str(path), "--flip", "pair:0.5", "-o", str(output)]
    assert main([*flip, "--images", "photo"]) == 0
    assert_allclose(*(quietly(each, images="photo").data.features for each in (path, output)))
    table(path, note=(notes := texts(LABELS)), age=[3, 5] * 12, label=LABELS)
    assert main([*flip, "--text", "note"]) == 0
    again = quietly(output, text="note")
    assert again.texts == {"note": notes}
    assert again.data.features[:, [-1]].sum() == 96


def test_a_large_image_is_read_up_to_a_limit(tmp_path, monkeypatch):
    picture = Image.linear_gradient("L").resize((5000, 40))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    for name in ("a.jpg", "a.png"):
        picture.save(tmp_path / name)
        assert_allclose(pixels(tmp_path / name, 2, 2)[..., 0], [[66, 66], [189, 189]], atol=6)
    assert Image.MAX_IMAGE_PIXELS == 1000
    monkeypatch.setattr(images, "MAX_PIXELS", 100_000)
    refused(table(tmp_path / "t.csv", SETS, photo=["a.png"] * 24), "100,000 pixels", images="photo")
