import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildflare.models.folder import ModelFolder
from wildflare.plugin import fold
from wildflare_plugins._claims.aligner import open_vocabulary
from wildflare_plugins._claims.alignment import MEASURES, measures
from wildflare_plugins.detectors.hallucination import SHIPPED

VOCABULARY = open_vocabulary(ModelFolder(SHIPPED))


def test_the_measures_are_those_that_stored_models_learnt_from():
    """A change to them needs a new format, and a way to read the folders of this one."""
    premise = "Ada Byron opened the shop in 2011.\nIt does not sell hats after five o'clock."
    rows = measures(VOCABULARY, premise, "Tom opened the store in 2012, and it sells hats.", "Who opened it?")
    assert rows.sum(axis=0) @ np.arange(1, MEASURES + 1) == pytest.approx(4028.08, abs=0.1)


@given(st.text(max_size=60), st.text(max_size=30), st.text(max_size=30))
def test_any_text_can_be_measured(premise, claim, question):
    rows = measures(VOCABULARY, fold(premise), fold(claim), fold(question))
    assert rows.shape[1] == MEASURES
    assert len(rows) > 0
    assert np.isfinite(rows).all()
