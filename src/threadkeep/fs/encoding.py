"""Text as editors and shells really save it."""

import codecs

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("threadkeep.cp1252", _as_windows_text)


def wide_encoding(head: bytes) -> str | None:
    """Name the UTF-16 or UTF-32 encoding of a file that starts with `head`, if it has one."""
    if head.startswith(b'{"'):
        return None
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    zeros = [byte == 0 for byte in head[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    if zeros == [True, False, True, False]:
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """Decode any common encoding. A byte that is not UTF-8 is read as Windows-1252."""
    if encoding := wide_encoding(data[:4]):
        return data.decode(encoding, "replace")
    return data.decode("utf-8", "threadkeep.cp1252").removeprefix("\ufeff")


def codec_of(head: bytes) -> tuple[str, str]:
    """The encoding and error handler that read a file which starts with `head` as `decode` does."""
    wide = wide_encoding(head[:4])
    return (wide, "replace") if wide else ("utf-8-sig", "threadkeep.cp1252")


def well_formed(text: str) -> str:
    """Replace lone surrogates, such as half an emoji, which neither SQLite nor a terminal takes."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def clipped(text: str, size: int, ending: str = "") -> str:
    """A text's first `size` bytes, in whole characters, and `ending` if there was more."""
    data = text[: size + 1].encode()
    return text if len(data) <= size else data[:size].decode(errors="ignore") + ending
