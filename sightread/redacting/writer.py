"""Write the redacted copy, or the mask, of each photo of a job."""

import hashlib
import re
from dataclasses import dataclass

from sightread.errors import UsageError, first_line
from sightread.imaging.limits import Limits
from sightread.records import Result
from sightread.redacting.copies import covered_copy, mask_file
from sightread.redacting.covering import Cover
from sightread.storage.file_kinds import PHOTO_SUFFIXES, suffix_of
from sightread.storage.file_names import name_inside
from sightread.storage.files import Folder
from sightread.storage.manifests import check_empty, read_manifest

JOB_FOLDER = ".sightread"  # hidden, so that the output is a folder of photos to any tool
IN_A_CONTAINER = re.compile(r"\.(tar|tar\.gz|tgz|parquet)/", re.IGNORECASE)
SUFFIXES = {"JPEG": ".jpg", "JPEG2000": ".jp2", "HEIF": ".heic"}  # the others' are their names


@dataclass(frozen=True)
class Redactor:
    out: Folder
    cover: Cover
    limits: Limits
    masks: bool = False  # in place of the photos
    named_by_id: bool = False

    @property
    def job_folder(self) -> Folder:
        return self.out.child(JOB_FOLDER)

    def options(self) -> dict[str, object]:
        """What a resumed job must repeat. A pattern may be the secret, so only its hash is kept."""
        patterns = sorted(pattern.pattern for pattern in self.cover.patterns)
        digest = hashlib.sha256(repr(patterns).encode()).hexdigest()[:8]
        return {
            "--pattern": f"sha256:{digest}" if patterns else None,
            "--leave-unread": not self.cover.unread,
            "--padding": self.cover.margin,
            "--masks": self.masks,
        }

    def check_place(self, source: Folder) -> None:
        """Refuse a folder in which anything but this job's own copies could be overwritten."""
        if f"{source.uri}/".startswith(f"{self.out.uri}/"):
            raise UsageError(f"{self.out.uri} holds the source. Name a new or empty folder.")
        if self.out.is_file() or read_manifest(self.job_folder) is None:
            check_empty(self.out)

    def __call__(self, content: bytes, result: Result) -> Result:
        """Returns the outlines that were covered, without their text."""
        if result.error is not None or not (result.width and result.height):
            return result
        chosen = self.cover.chosen(result)
        mask = self.cover.mask(chosen, (result.width, result.height))
        if self.masks:
            written, suffix = mask_file(mask), ".png"
        else:
            try:
                written, kind = covered_copy(content, mask, self.limits)
            except (OSError, ValueError) as error:  # of an encoder, and not of the storage
                cause = f"the photo cannot be written in its format: {first_line(error)}"
                return Result(image=result.image, error=cause)
            suffix = SUFFIXES.get(kind, f".{kind.lower()}") if self._is_key(result.image) else ""
        (self.out / name_inside(result.image, suffix)).write_bytes(written)
        blank = {"text": None, "confidence": None}
        outlines = [instance.model_copy(update=blank) for instance in chosen]
        return result.model_copy(update={"instances": outlines})

    def _is_key(self, image: str) -> bool:
        """Whether the photo had no file of its own, and so its name needs an extension."""
        is_bare_id = self.named_by_id and suffix_of(image) not in PHOTO_SUFFIXES
        return is_bare_id or bool(IN_A_CONTAINER.search(image))
