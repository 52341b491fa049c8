"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Write beside the file, and take its place only at the end. A link is followed, and permissions are kept."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced; open() refuses a folder
        content = b"".join(pieces)
        path.write_bytes(content)
        return
    target = path.resolve()
    scratch = target.with_name(f".softfloat-{secrets.token_hex(8)}.tmp")
    try:
        with scratch.open("xb") as stream:
            stream.writelines(pieces)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the scratch file's name
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()
