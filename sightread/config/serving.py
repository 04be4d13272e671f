"""Settings of `serve`."""

from pydantic import Field

from sightread.core.settings import Settings


class Replicas(Settings):
    """One deployment. What is null is chosen from the cluster."""

    min_replicas: int = Field(1, ge=1)
    max_replicas: int | None = Field(None, ge=1)
    gpus: float | None = Field(None, ge=0, le=1)  # of each replica
    threads: int | None = Field(None, ge=1)
    batch: int = Field(8, ge=1)  # the most photos at once


class Serving(Settings):
    queue: int = Field(128, ge=1)  # whole photos in the service at once
    queue_megabytes: float = Field(1000, gt=0)  # all bodies, whole or not
    upload_seconds: float = Field(60, gt=0)
    upscale_seconds: float = Field(5, ge=1)  # how long a load must last before replicas are added
    downscale_seconds: float = Field(300, ge=1)
    detector: Replicas = Replicas()
    reader: Replicas = Replicas()
