"""The routes."""

import base64
import time
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect

from sightread.errors import LimitError, PhotoError
from sightread.imaging.limits import Limits
from sightread.imaging.loading import open_photo
from sightread.records import Result
from sightread.service import description
from sightread.service.access import TOKEN_VARIABLE, SameOriginOnly, token_refusal
from sightread.service.admission import Queue
from sightread.service.backend import Backend, Seconds, SpotRequest, Unavailable, size_class_of
from sightread.service.metrics import Metrics
from sightread.service.uploads import uploaded_photo

PAGE = Path(__file__).with_name("page")
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    )
}
RETRY = {"Retry-After": "2"}


def _record_response(result: Result, status: int, preview: bytes | None = None) -> Response:
    if preview:
        address = f"data:image/jpeg;base64,{base64.b64encode(preview).decode()}"
        result = description.Record(**dict(result), preview=address)
    headers = RETRY if status == 503 else None
    return Response(result.model_dump_json(), status, headers, "application/json")


def build_app(backend: Backend, queue: Queue, limits: Limits, token: str | None) -> FastAPI:
    app = FastAPI(
        title="sightread",
        description=f"If {TOKEN_VARIABLE} is set, send `Authorization: Bearer TOKEN`.",
        version=version("sightread"),
        docs_url=None,
        redoc_url=None,
    )
    metrics, bearer = Metrics(), HTTPBearer(auto_error=False)
    if not token:
        app.add_middleware(SameOriginOnly)

    async def admitted(
        request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
    ) -> None:
        if cause := token_refusal(token, offered.credentials if offered else None, request.scope):
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"} if token else None)

    @app.post(
        "/v1/spot",
        dependencies=[Depends(admitted)],
        responses=description.SPOT_RESPONSES,
        openapi_extra={"requestBody": description.SPOT_BODY},
    )
    async def spot(
        request: Request,
        name: Annotated[str | None, Query(description="For the record's `image`.")] = None,
        preview: Annotated[bool, Query(description="`true` adds `preview` to the reply.")] = False,
    ) -> Response:
        """Find and read the text in one photo."""
        began, image = time.perf_counter(), name or "photo-0"
        seconds: Seconds = {}
        try:
            file_name, content = await uploaded_photo(request, limits, queue)
            image, seconds["upload"] = name or file_name or image, time.perf_counter() - began
            size_class = size_class_of(*open_photo(content, limits).size)  # from its header alone
            with queue.slot(len(content), size_class):
                reply = await backend.spot(SpotRequest(content, size_class, preview))
        except PhotoError as error:
            status, cause = 413 if isinstance(error, LimitError) else 400, str(error)
        except (TimeoutError, ClientDisconnect):
            status, cause = 408, "the upload did not finish in time"
        except Unavailable as error:
            status, cause = 503, str(error)
        else:
            metrics.count(200, seconds | reply.seconds | {"total": time.perf_counter() - began})
            named = reply.result.model_copy(update={"image": image})
            return _record_response(named, 200, reply.preview)
        metrics.count(status, seconds)
        return _record_response(Result(image=image, error=cause), status)

    @app.get("/healthz", responses=description.HEALTH_RESPONSES)
    async def health() -> Response:
        """Whether the service is ready. It needs no token."""
        replicas = await backend.replicas()
        if replicas and all(replicas.values()) and not queue.closed:
            return JSONResponse({"status": "ready"})
        return JSONResponse({"status": "stopping" if queue.closed else "starting"}, 503, RETRY)

    @app.get(
        "/metrics",
        dependencies=[Depends(admitted)],
        responses=description.GUARDED,
        response_class=PlainTextResponse,
        response_description="Prometheus's text format.",
    )
    async def prometheus() -> Response:
        """Requests by status, the time of each stage, the queue and the replicas."""
        page = metrics.page(queue, await backend.replicas())
        return Response(page, media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(description.docs_page(app.openapi()), headers=PAGE_HEADERS)

    app.mount("/page", StaticFiles(directory=PAGE))
    description.describe_record(app.openapi())  # FastAPI keeps the document that it returns
    return app
