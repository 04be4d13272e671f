"""Cache the pretrained models that the tests use."""

from tiny import SMOLVLM

from sightread.config.loading import load_config
from sightread.config.models import fetch_models
from sightread.hub import model_folder

fetch_models(load_config())
fetch_models(load_config("savil-det-frozen"))
model_folder(SMOLVLM)
