"""Take the photo out of a request, reading no more of it than the limit allows."""

from collections.abc import AsyncGenerator

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from sightread.errors import PhotoError
from sightread.imaging.limits import Limits
from sightread.service.admission import Queue, Upload

FORM_BYTES = 64 * 1024  # allowed for a form's boundaries and other fields


async def uploaded_photo(
    request: Request, limits: Limits, queue: Queue
) -> tuple[str | None, bytes]:
    """The file's name, if it has one, and its content."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    allowance = FORM_BYTES if is_form else 0
    limits.check_file(int(request.headers.get("content-length", 0)) - allowance)

    async def body(upload: Upload) -> AsyncGenerator[bytes, None]:
        async for chunk in request.stream():
            limits.check_file(upload.size + len(chunk) - allowance)
            queue.receive(upload, len(chunk))
            yield chunk

    async with queue.uploading() as upload:
        if is_form:
            return await _from_form(request, body(upload))
        return None, b"".join([chunk async for chunk in body(upload)])


async def _from_form(
    request: Request, body: AsyncGenerator[bytes, None]
) -> tuple[str | None, bytes]:
    try:
        form = await MultiPartParser(request.headers, body, max_files=1, max_fields=16).parse()
    except (MultiPartException, ValueError) as error:
        raise PhotoError(f"the form cannot be read: {getattr(error, 'message', error)}") from error
    try:
        if not isinstance(file := form.get("image"), UploadFile):
            raise PhotoError("the form has no file in a field named image")
        return file.filename, await file.read()
    finally:
        await form.close()
