"""An S3 server on loopback that can be switched off and on, and keeps its objects meanwhile."""

import logging
import threading
from contextlib import contextmanager

import pytest
from moto.server import create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server

from sightread.storage.files import Folder
from tests.support.services import free_port


class OneRequestAConnection(WSGIRequestHandler):
    protocol_version = "HTTP/1.0"  # an open connection would outlive the switch


class Bucket:
    def __init__(self):
        self.port = free_port()
        self.s3 = create_backend_app("s3")
        self.requests = []  # the method and path of each

    def answer(self, request, start_response):
        self.requests.append((request["REQUEST_METHOD"], request["PATH_INFO"]))
        return self.s3(request, start_response)

    def uri(self, path):
        options = f"endpoint_override=127.0.0.1:{self.port}&scheme=http&region=us-east-1"
        return f"s3://photos/{path}?{options}&allow_bucket_creation=true"

    def folder(self, path):
        return Folder.at(self.uri(path))

    def switch_on(self):
        self.server = make_server(
            "127.0.0.1", self.port, self.answer, True, 1, OneRequestAConnection
        )
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def switch_off(self):
        self.server.shutdown()
        self.server.server_close()


@contextmanager
def running_bucket():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        bucket = Bucket()
        bucket.switch_on()
        try:
            bucket.folder("").filesystem.create_dir("photos")
            yield bucket
        finally:
            bucket.switch_off()
