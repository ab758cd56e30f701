"""Other tools' recipes against those tools, and users' own functions."""

import imagehash
import numpy as np
import pytest
from PIL import Image

import calib
from calib.core.media import images
from calib.core.recipes import registry
from calib.core.recipes.files import fingerprint_file
from calib.core.recipes.image import custom
from tests.making import counts, picture

IMAGEHASH = {
    "ahash": imagehash.average_hash,
    "dhash": imagehash.dhash,
    "phash": imagehash.phash,
    "whash": imagehash.whash,
}
# From imagededup 0.3.3 itself, which needs torch: ahash, dhash and phash of the `odd` files.
IMAGEDEDUP = {
    "clear.png": ["cdfef233071f1808", "1986c6663f353178", "8ce3d9b83acbc534"],
    "flat.png": ["ffffffffffffffff", "0000000000000000", "ffffffffffffffff"],
    "grey.png": ["7f48487c0c171f6f", "ce9a9ad8f9743e9d", "9141a6a6c285ff7b"],
    "palette.png": ["f5700020bcb181fa", "8da5a149686d6792", "ce62f0fed33a08c5"],
    "turned.png": ["f849099a9e1ff1e2", "2093db723435634e", "dd79e29cd5ee2011"],
}


@pytest.fixture(autouse=True)
def unregistered(monkeypatch):
    monkeypatch.setattr(custom, "_registered", {})


def write_odd(folder):
    """Pictures that a person sees otherwise than they are stored."""
    folder.mkdir()
    clear, exif = picture(1).convert("RGBA"), Image.Exif()
    clear.putalpha(picture(2).convert("L"))
    clear.save(folder / "clear.png")
    exif[0x0112] = 6
    picture(3).save(folder / "turned.png", exif=exif)
    picture(4).convert("L").save(folder / "grey.png")
    picture(5).convert("P").save(folder / "palette.png", transparency=40)
    Image.new("RGB", (40, 30), "teal").save(folder / "flat.png")
    return folder


@pytest.fixture
def odd(tmp_path):
    return write_odd(tmp_path / "odd")


def hashes_of(library):
    files = library.files()
    return dict(zip(files.path, files.hash, strict=True))


@pytest.mark.parametrize(
    ("method", "size"),
    [(m, s) for m in IMAGEHASH for s in (2, 3, 5, 8, 16, 64) if m != "whash" or s % 2 == 0],
)
def test_imagehash_at_any_size_in_its_own_hex(odd, method, size):
    picture(6).resize((1200, 900)).save(odd / "large.jpg")
    for file in odd.iterdir():
        ours = calib.fingerprint(file, recipe=f"imagehash:{method}-{size}")
        assert ours.hex == str(IMAGEHASH[method](Image.open(file), hash_size=size))


@pytest.mark.parametrize("size", [2, 5, 64])
def test_a_library_of_any_size_has_imagehashs_distances(media, size):
    lib = calib.scan(media, recipe=f"imagehash:dhash-{size}")
    theirs = {p: imagehash.dhash(Image.open(media / p), size) for p in lib.files().path}
    assert hashes_of(lib) == {path: str(value) for path, value in theirs.items()}
    pairs = lib.pairs(th=size**2)
    assert len(pairs) == 45
    assert pairs.distance.tolist() == [theirs[a] - theirs[b] for a, b in pairs[["a", "b"]].values]
    lib.label(oracle=lambda a, b: a[-5] == b[-5])
    assert lib.tune().curve.pairs.max() > 0


@pytest.mark.parametrize("name", ["whash-12", "phash-1", "ahash-65", "colorhash"])
def test_a_size_that_imagehash_lacks_is_refused(media, name):
    with pytest.raises(calib.BadInput, match="imagehash:"):
        calib.scan(media, recipe=f"imagehash:{name}")


@pytest.mark.parametrize("name", ["photos", "icons", "screenshots"])
def test_imagehash_on_a_real_library(shared, name):
    """benchmarks/peers.py checks every file."""
    for file in sorted(p for p in (shared / name / "media").rglob("*") if p.is_file())[::20]:
        for method, function in IMAGEHASH.items():
            ours = calib.fingerprint(file, recipe=f"imagehash:{method}", video_recipe=None)
            assert ours.hex == str(function(Image.open(file)))


def test_imagededup(odd):
    def calibs_hash(file):
        return [calib.fingerprint(file, recipe=f"imagededup:{m}hash").hex for m in "adp"]

    assert {file.name: calibs_hash(file) for file in odd.iterdir()} == IMAGEDEDUP


def test_imagededup_skips_what_the_tool_cannot_read(odd):
    picture(6).save(odd / "phone.avif")
    files = calib.scan(odd, recipe="imagededup:dhash").files().set_index("path")
    assert files.reason.dropna().to_dict() == {"phone.avif": "imagededup does not read AVIF files"}


def test_pdq_is_spelled_first_bit_first(odd):
    pdqhash = pytest.importorskip("pdqhash")
    for file in odd.iterdir():
        bits = pdqhash.compute(np.asarray(Image.open(file).convert("RGB")))[0]
        expected = f"{int(''.join(map(str, bits)), 2):064x}"
        assert calib.fingerprint(file, recipe="pdq").hex == expected


def test_pdq_names_its_install_command(media, monkeypatch):
    monkeypatch.setattr(registry, "_has", lambda module: False)
    with pytest.raises(calib.BadInput, match="pip install pdqhash"):
        calib.scan(media, recipe="pdq")


def test_a_rule_for_pictures_alone_takes_an_animations_first_frame(work):
    picture(0).save(work / "a.gif", save_all=True, append_images=[picture(1)])
    config = calib.Config(calib.Rule("imagehash:phash", th=4))
    assert config.fingerprint("a.gif").hex == str(imagehash.phash(Image.open("a.gif")))
    assert calib.fingerprint("a.gif", recipe="imagehash:phash").kind == "video"


@pytest.mark.parametrize(("suffix", "opened"), [("jpg", 2), ("png", 1)])
def test_several_recipes_share_a_decode(work, monkeypatch, suffix, opened):
    picture(0).resize((1600, 1200)).save(file := work / f"a.{suffix}")
    names = ["imagehash:phash", "phash", "plain:dhash", "dhash-16", "ahash"]
    alone = {calib.fingerprint(file, recipe=name) for name in names}
    calls, as_stored = [], images.as_stored
    monkeypatch.setattr(images, "as_stored", lambda file: calls.append(file) or as_stored(file))
    assert (
        set(fingerprint_file(file, list(map(registry.recipe_named, names)), lambda: None)) == alone
    )
    assert len(calls) == opened


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: value,
        lambda value: value.hash,
        lambda value: value.hash.ravel().astype(int).tolist(),
        str,
        lambda value: bytes.fromhex(str(value)),
        lambda value: int(str(value), 16),
        lambda value: hex(int(str(value), 16)),
        lambda value: np.frombuffer(bytes.fromhex(str(value)), ">i8")[0],
    ],
)
def test_an_own_function_may_spell_its_hash_as_it_likes(odd, spell):
    name = calib.register_recipe(lambda image: spell(imagehash.dhash(image)), name="Mine")
    assert name == "own:mine-64"
    for file in odd.iterdir():
        assert calib.fingerprint(file, recipe=name).hex == str(imagehash.dhash(Image.open(file)))


@pytest.mark.parametrize(
    "function", [lambda image: None, lambda image: [0.3, 0.7], lambda image: 2**64, lambda: 1]
)
def test_a_function_that_gives_no_hash_is_refused(media, function):
    with pytest.raises(calib.BadInput, match="cannot be a recipe"):
        calib.scan(media, recipe=function)


def test_an_own_function_scans_in_workers_and_its_failure_skips_one_file(media):
    def wide(image):
        assert image.width > 10, "too narrow"
        return imagehash.phash(image, 10)

    picture(9).resize((8, 8)).save(media / "tiny.png")
    lib = calib.scan(media, recipe=wide)
    assert (lib.recipe, counts(lib)) == ("own:wide-100", (10, 0, 1, 0))
    assert hashes_of(lib)["0.png"] == str(wide(Image.open(media / "0.png")))
    assert calib.load_config(lib.export(th=20)).matches(media / "0.png", media / "small/0.jpg")


def test_a_function_in_a_file_runs_only_when_the_user_names_it(media, work, cli, monkeypatch):
    (work / "sizes.py").write_text("SIZE = 6\n")
    (work / "mine.py").write_text(
        "import imagehash\nfrom sizes import SIZE\n\n"
        "def short(image):\n    return imagehash.dhash(image, SIZE)\n"
    )
    assert (
        cli("scan", media, "--recipe", "mine.py:short", "--json").json["recipe"] == "own:short-36"
    )
    cli("export", "--th", 4)
    custom._registered.clear()
    assert len(cli("pairs", "--json").json) >= 4
    assert "CALIB_OWN_RECIPE" in cli("lookup", media / "0.png", status=2).err
    monkeypatch.setenv("CALIB_OWN_RECIPE", "mine.py:short")
    assert cli("lookup", media / "0.png", "--json").json[0]["exact"]

    (work / "trap.py").write_text("open('ran', 'w')")
    (work / "other.toml").write_text("format = 1\n[image]\nrecipe = 'trap.py:f'\nth = 1")
    assert "no recipe" in cli("pairs", "--config", "other.toml", status=2).err
    assert not (work / "ran").exists()
