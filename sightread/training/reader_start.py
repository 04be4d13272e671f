"""The network that the compact reader's training starts from."""

from collections.abc import Iterable

import torch
from pydantic import ValidationError

from sightread.config.training import CompactSchedule
from sightread.errors import UsageError
from sightread.models.weight_files import locate
from sightread.reading.ctc.network import ReaderNetwork, load_network
from sightread.reading.ctc.spec import WORLD, ReaderSpec
from sightread.text.alphabets import as_glyphs

CLASS_ROWS = ("outlet.1.weight", "outlet.1.bias")
# With these at zero, an attention block passes its input on unchanged.
RESIDUAL_ENDS = (".position.", ".attn.proj.", ".mlp.fc2.")


def starting_spec(weights: str, schedule: CompactSchedule, texts: Iterable[str] = ()) -> ReaderSpec:
    """The stored spec with the schedule's changes, and any new characters of `texts`."""
    old = ReaderSpec() if schedule.from_scratch else ReaderSpec.stored_in(locate(weights))
    changes = dict(schedule.spec)
    if changes.get("glyphs") and not old.glyphs:
        changes.setdefault("alphabet", WORLD)
    try:
        # The calibration will not fit the weights that training makes.
        spec = old.replace(**changes | {"calibration": None})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"training.compact_reader.spec.{first['loc'][0]}: {first['msg']}."
        ) from error
    needed = (as_glyphs if spec.glyphs else str)("".join(texts)) if schedule.grow_alphabet else ""
    new = set(needed) - set(spec.alphabet)
    return spec.replace(alphabet=spec.alphabet + "".join(sorted(new)))


@torch.no_grad()
def grown(weights: str, spec: ReaderSpec) -> ReaderNetwork:
    """A network for `spec` with the stored weights, wherever they have the same shape.

    With only more characters or more layers, it reads the old characters as before.
    """
    path, network = locate(weights), ReaderNetwork(spec)
    stored, old = load_network(path).state_dict(), ReaderSpec.stored_in(path).alphabet
    rows = [0, *(old.find(character) + 1 or -1 for character in spec.alphabet)]
    for name in CLASS_ROWS:  # a new character takes the last row, which is the mean of the old
        stored[name] = torch.cat([stored[name], stored[name][1:].mean(0, keepdim=True)])[rows]
    for name, tensor in network.state_dict().items():
        if name in stored and stored[name].shape == tensor.shape:
            tensor.copy_(stored[name])
        elif name not in stored and any(end in name for end in RESIDUAL_ENDS):
            tensor.zero_()
    return network
