"""A run as a film."""

import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import abm


@pytest.fixture(scope="module")
def result():
    return abm.run("karate", "random", budget=8, steps=2, history=True)


def test_a_gif_has_a_blue_dot_for_each_adopter(result, tmp_path):
    blue = []
    with Image.open(result.animate(tmp_path / "run.gif")) as film:
        for frame in range(film.n_frames):
            film.seek(frame)
            network = np.array(film.convert("RGB"), dtype=int)[:500, :550]
            blue.append(ndimage.label(ndimage.binary_erosion(np.abs(network - (0, 114, 178)).sum(axis=2) < 30))[1])
    assert blue == result.steps["adopters"].tolist()
    assert [path.name for path in tmp_path.iterdir()] == ["run.gif"]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_mp4_is_one(result, tmp_path):
    assert result.animate(tmp_path / "run.mp4").read_bytes()[4:8] == b"ftyp"


def test_another_ending_is_refused(result, tmp_path):
    with pytest.raises(abm.AbmError, match=r"\.gif or \.mp4"):
        result.animate(tmp_path / "run.avi")
