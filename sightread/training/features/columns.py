"""Views as Arrow tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sightread.datasets.scenes import Label
from sightread.storage.array_columns import from_cell, to_column
from sightread.training.views import View

LABELS = pa.list_(
    pa.struct([("polygon", pa.list_(pa.float64())), ("text", pa.string()), ("script", pa.string())])
)


def keys_table(views: Sequence[View]) -> pa.Table:
    numbers = pa.array([view.number for view in views], pa.int32())
    return pa.table({"image": [view.image for view in views], "view": numbers})


def views_table(views: Sequence[View]) -> pa.Table:
    labels = [
        [
            {"polygon": one.polygon.ravel().tolist(), "text": one.text, "script": one.script}
            for one in view.labels
        ]
        for view in views
    ]
    return (
        keys_table(views)
        .append_column("jpeg", pa.array([view.jpeg for view in views], pa.binary()))
        .append_column("labels", pa.array(labels, LABELS))
        .append_column("targets", to_column([[view.targets] for view in views], "uint8"))
        .append_column("to_photo", pa.array([view.to_photo.ravel().tolist() for view in views]))
    )


def view_from(row: pa.RecordBatch) -> View:
    image, number, jpeg, labels = (
        row[name][0].as_py() for name in ("image", "view", "jpeg", "labels")
    )
    labels = [
        Label(np.reshape(label["polygon"], (-1, 2)), label["text"], label.get("script"))
        for label in labels
    ]
    view = View(image, number, jpeg, labels, from_cell(row["targets"][0])[0])
    if "to_photo" not in row.schema.names:  # earlier releases stored none
        return view
    return replace(view, to_photo=np.reshape(row["to_photo"][0].as_py(), (2, 2)))
