"""General data that no run trains on, to show what a run forgets. It is synthetic, so it ships."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from sightread.config.schema import Config
from sightread.core.rng import Rng
from sightread.datasets.scenes import Scene
from sightread.synth import composition
from sightread.synth.materials import Materials
from sightread.training.sources.base import load_materials
from sightread.training.views import View, view_of

WORDS_PER_PHOTO = 8  # so many words stand for one photo, in a reader's score


@dataclass
class GeneralData:
    """The same scenes and signs before and after a run, whatever its seed."""

    config: Config
    views: dict[int, View] = field(default_factory=dict)

    @property
    def photos(self) -> int:
        return self.config.training.general_photos

    @property
    def words(self) -> int:
        return WORDS_PER_PHOTO * self.photos

    @cached_property
    def materials(self) -> Materials:
        return load_materials(self.config)

    def view(self, index: int) -> View:
        if index not in self.views:
            size = self.config.detector.size or self.config.training.crop
            scene = composition.scene(self.materials, size, size, Rng(f"general/{index}"))
            self.views[index] = view_of(scene, "general", index)
        return self.views[index]

    def word(self, index: int) -> Scene:
        """A close-up of a sign, with the label of one of its words."""
        for attempt in count():
            scene = composition.close_up(self.materials, Rng(f"general/{index}/{attempt}"))
            if words := [label for label in scene.labels if label.is_word]:
                break
        return Scene(scene.photo, words[:1])
