"""The API's description: what `/openapi.json` says, and `/docs` as a page that loads nothing."""

import json
from typing import Any

import jinja2
from pydantic import BaseModel, Field

from sightread.records import Instance, Result

Responses = dict[int | str, dict[str, Any]]
FIELDS = {
    "image": "The `name` parameter, or else the uploaded file's name, or else `photo-0`.",
    "width": "In pixels, with EXIF orientation applied. Null after an error.",
    "height": "In pixels, with EXIF orientation applied. Null after an error.",
    "error": "Null, or why the photo was not read.",
    "instances": "The words, in reading order.",
    "polygon": "Points as [x, y] in pixels, from the text's top left along its top edge.",
    "text": "The reading. Null for text that was found and not read.",
    "confidence": "How likely the reading is to be right, from 0 to 1. Null if `text` is.",
    "detection_score": "The mean text probability inside the polygon, from 0 to 1.",
    "line": "Shared by the words of one line.",
    "script": "The writing system, such as `Latin` or `Arabic`. Null if it is not known.",
}
EXAMPLE = Result(
    image="shop.jpg",
    width=1280,
    height=720,
    instances=[
        Instance(
            polygon=[(412, 96), (655, 101), (654, 163), (411, 158)],
            text="BAKERY",
            confidence=0.98,
            detection_score=0.95,
            line=0,
            script="Latin",
        )
    ],
)


class Record(Result):
    """One photo's words, or the `error` that kept it from being read."""

    preview: str | None = Field(
        None,
        description="Only with `preview=true`: the pixels that were read, as a JPEG's data URL.",
    )


class Refusal(BaseModel):
    """A request that the service does not take."""

    detail: str = Field(description="The cause.")


class Health(BaseModel):
    """Whether the service can read photos."""

    status: str = Field(description="`ready`, `starting` or `stopping`.")


RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
FILE = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"image": FILE}, "required": ["image"]}
SPOT_BODY = {
    "required": True,
    "description": "The photo's bytes, or a form with the photo in its field `image`.",
    "content": {"multipart/form-data": {"schema": FORM}, "image/*": {"schema": FILE}},
}
FOREIGN: Responses = {
    403: {"model": Refusal, "description": "No token is set, and `Host` or `Origin` is foreign."}
}
GUARDED: Responses = {
    401: {"model": Refusal, "description": "The token is missing or wrong."},
    **FOREIGN,
}
SPOT_RESPONSES: Responses = {
    200: {"model": Record, "description": "The photo was read."},
    400: {"model": Record, "description": "The body is empty, cut off or no image."},
    **GUARDED,
    408: {"model": Record, "description": "The upload took too long."},
    413: {"model": Record, "description": "The photo is over the limit in bytes or in pixels."},
    422: {"description": "`preview` is neither true nor false."},
    503: {"model": Record, "description": "Busy, restarting or stopping.", "headers": RETRY_AFTER},
}
HEALTH_RESPONSES: Responses = {
    200: {"model": Health, "description": "Every model has a warm replica."},
    **FOREIGN,
    503: {"model": Health, "description": "Starting or stopping.", "headers": RETRY_AFTER},
}


def describe_record(api: dict[str, Any]) -> None:
    """Add the record's fields and an example to an OpenAPI document."""
    for schema in api["components"]["schemas"].values():
        for name in FIELDS.keys() & schema["properties"].keys():
            schema["properties"][name].setdefault("description", FIELDS[name])
    success = api["paths"]["/v1/spot"]["post"]["responses"]["200"]
    success["content"]["application/json"]["example"] = EXAMPLE.model_dump(mode="json")


def _type_name(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(_type_name, schema["anyOf"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type_name, schema['prefixItems']))}]"
    return f"list of {_type_name(schema['items'])}" if "items" in schema else schema["type"]


def docs_page(api: dict[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sightread.service", "page"), autoescape=True
    )
    templates.filters.update(type_name=_type_name, json=json.dumps)
    return templates.get_template("docs.html").render(api)
