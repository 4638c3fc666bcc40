"""The built-in families, whose files the engine reads without reporting a mistake in them."""

import configparser

import pytest
from elements.known_models import identity_model
from pages import ROOT

FAMILIES = sorted((ROOT / "engine/describe/families").glob("*.modelinfo"))


@pytest.mark.parametrize("path", FAMILIES, ids=lambda path: path.stem)
def test_a_family_is_built_in_valid_and_in_the_manual(path, clika, tmp_path):
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(path, encoding="utf-8")
    options = [f"--set={key}={value}" for key, value in settings["clika"].items()]
    model = identity_model(tmp_path, [1, 3, 8, 8])
    printed = clika("inspect", model, f"--set=family={path.stem}", *options)
    assert "cannot be '" not in printed and "there is no setting" not in printed

    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in ("models.md", "audio.md")]
    assert f"`{path.stem}`" in "".join(pages)
