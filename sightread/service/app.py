"""The routes."""

import asyncio
import time
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect

from sightread.errors import LimitError, PhotoError
from sightread.imaging.limits import Limits
from sightread.imaging.loading import open_photo
from sightread.records import Result
from sightread.service.admission import TOKEN_VARIABLE, Queue, may_enter
from sightread.service.backend import Backend, Seconds, Unavailable
from sightread.service.metrics import Metrics
from sightread.service.uploads import uploaded_photo

PAGE = Path(__file__).with_name("page")
PAGE_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
)
RETRY = {"Retry-After": "2"}
FILE = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"image": FILE}, "required": ["image"]}
BODY = {
    "required": True,
    "content": {"multipart/form-data": {"schema": FORM}, "image/*": {"schema": FILE}},
}
FAILURES: dict[int | str, dict[str, Any]] = {
    400: {"model": Result, "description": "Empty, cut off or no image: see `error`."},
    401: {"description": "The token is missing or wrong."},
    408: {"model": Result, "description": "The upload took too long."},
    413: {"model": Result, "description": "Over the limit in bytes or in pixels."},
    503: {
        "model": Result,
        "description": "Busy or restarting. Try again after `Retry-After` seconds.",
    },
}


def build_app(backend: Backend, queue: Queue, limits: Limits, token: str | None) -> FastAPI:
    app, metrics = (
        FastAPI(title="sightread", version=version("sightread"), redoc_url=None),
        Metrics(),
    )
    bearer = HTTPBearer(auto_error=False)

    async def admitted(
        request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
    ) -> None:
        local_address = (request.scope.get("server") or [""])[0]
        if not may_enter(token, offered.credentials if offered else None, local_address):
            cause = (
                "The token is missing or wrong."
                if token
                else f"Set {TOKEN_VARIABLE} to serve beyond loopback."
            )
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    @app.post(
        "/v1/spot",
        dependencies=[Depends(admitted)],
        response_model=Result,
        responses=FAILURES,
        openapi_extra={"requestBody": BODY},
    )
    async def spot(
        request: Request,
        name: Annotated[str | None, Query(description="For the record's `image`.")] = None,
    ) -> Response:
        """Find and read the text in one photo, sent as the body or as the form field `image`."""
        began, status, image = time.perf_counter(), 200, name or "photo-0"
        seconds: Seconds = {}
        try:
            with queue.place() as place:
                async with asyncio.timeout(queue.settings.upload_seconds):
                    file_name, content = await uploaded_photo(request, limits, place)
                image, seconds["upload"] = name or file_name or image, time.perf_counter() - began
                open_photo(content, limits)  # its header alone, so that a refusal waits for nothing
                result, stages = await backend.spot(image, content)
                seconds |= stages | {"total": time.perf_counter() - began}
        except PhotoError as error:
            status, result = (
                413 if isinstance(error, LimitError) else 400,
                Result(image=image, error=str(error)),
            )
        except (TimeoutError, ClientDisconnect):
            status, result = 408, Result(image=image, error="the upload did not finish in time")
        except Unavailable as error:
            status, result = 503, Result(image=image, error=str(error))
        metrics.count(status, seconds)
        return Response(
            result.model_dump_json(), status, RETRY if status == 503 else None, "application/json"
        )

    @app.get("/healthz")
    async def health() -> Response:
        """200 while every model has a warm replica. It needs no token."""
        replicas = await backend.replicas()
        if replicas and all(replicas.values()) and not queue.closed:
            return JSONResponse({"status": "ready"})
        return JSONResponse({"status": "stopping" if queue.closed else "starting"}, 503, RETRY)

    @app.get("/metrics", dependencies=[Depends(admitted)])
    async def prometheus() -> Response:
        """Requests by status, the time of each stage, the queue and the replicas."""
        return Response(
            metrics.page(queue.requests, await backend.replicas()), media_type=CONTENT_TYPE_LATEST
        )

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": PAGE_POLICY})

    app.mount("/page", StaticFiles(directory=PAGE))
    return app
