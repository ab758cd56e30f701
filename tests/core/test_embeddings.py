"""The embed recipe, with real models. The tests that need one skip without the embed extra."""

import json
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import pytest

import calib
from calib.core.recipes import registry
from calib.core.recipes.image import embeddings
from calib.core.recipes.registry import recipe_named
from calib.core.recipes.signatures import differences, signature
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from tests import ROOT
from tests.making import named_pairs, same, scene

pytestmark = pytest.mark.slow

needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="it needs the embed extra")
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8}


def saved(kind, folder, seed=0):
    import torch
    import transformers as t

    torch.manual_seed(seed)
    sizes = SMALL | {"image_size": 32, "intermediate_size": 16}
    {
        "vit": lambda: t.ViTForImageClassification(t.ViTConfig(**sizes)),
        "resnet": lambda: t.ResNetModel(t.ResNetConfig(hidden_sizes=[8, 16], depths=[1, 1])),
        "clip": lambda: t.CLIPModel(
            t.CLIPConfig(vision_config=sizes, text_config=SMALL, projection_dim=16)
        ),
        "text": lambda: t.BertModel(t.BertConfig(**SMALL, vocab_size=9)),
    }[kind]().save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": 32}))
    return f"embed:{folder}"


def test_the_default_install_needs_no_heavy_package(media, monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert not [need for need in project["dependencies"] if need.startswith(("torch", "transf"))]
    code = "import sys, calib.library; print({'torch', 'transformers', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    lib = calib.scan(media)
    monkeypatch.setattr(registry, "_has", lambda module: False)
    for call in (lambda: calib.scan(media, recipe="embed"), lambda: lib.second_opinion("embed")):
        with pytest.raises(
            calib.BadInput, match=r"embed extra\. Run: pip install torch transformers"
        ):
            call()
    assert lib.recipe == "phash+patches"


def test_a_models_name_keeps_its_case_and_a_folder_is_absolute(work):
    assert recipe_named("EMBED:facebook/dinov2-small+Mirror").name == "embed+mirror"
    assert recipe_named("embed:Some/Model").name == "embed:Some/Model"
    assert recipe_named("embed:./C++/m+turns").name == f"embed:{work}/C++/m+turns"
    rule = calib.Rule(
        "embed:Some/Model", 5, certified=True, evidence={"measured": "embed:Some/Model th=5"}
    )
    assert calib.load_config(calib.Config(rule).save("config.toml")).certified


@needs_extra
@pytest.mark.parametrize("kind", ["vit", "resnet", "clip"])
def test_a_model_in_a_folder_gives_the_same_vector_each_time_it_loads(kind, work):
    recipe = saved(kind, work / "Model")
    scene(0).save("a.png")
    first = calib.fingerprint("a.png", recipe=recipe)
    embeddings._network.cache_clear()
    assert calib.fingerprint("a.png", recipe=recipe) == first
    assert len(first.hash) == 4 * 16 and first.hex is None


@needs_extra
def test_a_shared_report_does_not_name_the_models_folder(media, work):
    lib = calib.scan(media, recipe=saved("vit", work / "Sam's secret") + "+mirror", workers=1)
    lib.label(oracle=lambda a, b: False)
    page = lib.report(share=True).read_text()
    assert "secret" not in page and "embed:FOLDER+mirror" in page
    axes = [*lib.histogram().plot().figure.axes, *lib.tune().plot().figure.axes]
    words = [text.get_text() for ax in axes for text in ax.texts]
    assert "secret" not in str(words + [ax.get_title("left") for ax in axes])


@needs_extra
def test_new_weights_change_the_signature(work):
    before = signature(recipe_named(saved("vit", work / "a")))
    assert differences(before, signature(recipe_named(saved("vit", work / "b", seed=1)))) == "model"


@needs_extra
def test_a_bad_model_is_refused_before_the_library_changes(media, work):
    lib = calib.scan(media)
    with pytest.raises(calib.BadInput, match=r"has no config\.json"):
        calib.scan(media, recipe="embed:nowhere")
    with pytest.raises(calib.BadInput, match="cannot embed pictures"):
        calib.scan(media, recipe=saved("text", work / "text"))
    assert lib.recipe == "phash+patches"


@needs_extra
def test_the_default_model_finds_crops_that_phash_cannot(tmp_path):
    from PIL import Image
    from skimage import data

    folder = tmp_path / "photos"
    folder.joinpath("part").mkdir(parents=True)
    for name in ("astronaut", "camera", "chelsea", "coffee"):
        Image.fromarray(getattr(data, name)()).save(folder / f"{name}.jpg")
        whole = Image.open(folder / f"{name}.jpg")
        part = whole.crop([side * share for share in (0.2, 0.85) for side in whole.size])
        part.save(folder / "part" / f"{name}.jpg")
    lib = calib.scan(folder)
    opinion = lib.second_opinion("embed", oracle=same)
    within = sum(same(*pair) for pair in named_pairs(lib.pairs(th=opinion.radius)))
    assert opinion.second == "embed" and opinion.missed == 4 - within > 0

    lib = calib.scan(folder, recipe="embed")
    closest = lib.pairs(th=500).head(4)
    assert all(same(*pair) for pair in named_pairs(closest))
    config = calib.Config(calib.Rule("embed", 500, 0.5, weights=STARTING_WEIGHTS))
    assert config.matches(folder / "chelsea.jpg", folder / "part/chelsea.jpg")
    assert not config.matches(folder / "chelsea.jpg", folder / "coffee.jpg")


@needs_extra
def test_a_gpu_that_cannot_run_the_model_leaves_it_to_the_processor(work, monkeypatch):
    import torch

    recipe = saved("vit", work / "model")
    expected = calib.fingerprint(scene(0), recipe=recipe)
    embeddings._network.cache_clear()
    asked = []
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.accelerator, "current_accelerator", lambda: asked.append(1) or torch.device("meta")
    )
    assert calib.fingerprint(scene(0), recipe=recipe) == expected and asked
