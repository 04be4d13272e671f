"""A job's folder in format 1, written without running a job."""

import gzip
import json

from pyarrow import parquet

from sightread.results.tables import to_table


def stored_job(folder, source, *parts):
    """A finished job over the folder `source`. Each part is a list of records."""
    (folder / "_shards").mkdir(parents=True)
    shards = []
    for number, results in enumerate(parts):
        count, file = len(results), folder / f"part-{number:06}.parquet"
        table = to_table(results).replace_schema_metadata({"sightread.photos": str(count)})
        parquet.write_table(table, file)
        names = json.dumps([result.image for result in results]).encode()
        (folder / f"_shards/{number:06}.json.gz").write_bytes(gzip.compress(names))
        counts = {"photos": count, "done": count, "part_bytes": file.stat().st_size}
        shards.append({"number": number, "kind": "files", **counts})
    settings = {"source": str(source), "--id-column": None, "--image-column": None, "--keep": []}
    documents = {
        "_sightread.json": {"format_version": 1, "kind": "results", "settings": settings},
        "_shards.json": {"shards": shards},
        "_progress.json": {"state": "finished"},
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    return folder
