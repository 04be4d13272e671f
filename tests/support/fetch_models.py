"""Cache the pretrained models that the tests use."""

from sightread.config.loading import load_config
from sightread.config.models import fetch_models
from sightread.models.hub import model_folder
from tests.support.tiny import SMOLVLM

fetch_models(load_config())
fetch_models(load_config("savil-det-frozen"))
model_folder(SMOLVLM)
