"""Looking through a store for what should be gone."""

import tantivy
import zstandard
from helpers import sql


def traces(store, word):
    """Every place in a store that has `word`: names, raw bytes, unpacked records and index terms."""
    needle, found = word.lower().encode(), []
    for path in store.rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        if path.suffix == ".tail":
            data += zstandard.decompress(data.partition(b"\n")[2])
        found += [str(path)] * (needle in (path.name.encode() + data).lower())
    for table in ("chunks", "images"):
        found += [
            table
            for (data,) in sql(store, f"SELECT data FROM {table}")
            if needle in zstandard.decompress(data).lower()
        ]
    for meta in store.glob("index/*/meta.json"):
        searcher = tantivy.Index.open(str(meta.parent)).searcher()
        found += [
            term
            for field in ("words", "stems", "parts")
            for term in searcher.terms_with_prefix(field, word.lower()[:-2])
        ]
    return found
