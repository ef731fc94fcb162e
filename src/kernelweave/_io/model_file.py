"""Saving and loading a fitted model: one ZIP archive of JSON and ``.npy`` arrays."""

import json
import os
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from kernelweave import __version__
from kernelweave._estimators.base import BaseMKL
from kernelweave._io.atomic import replacing
from kernelweave._io.model_graph import Decoder, Encoder, UntrustedError

FORMAT = "kernelweave model"
#: Raise this, and teach `load` the old form, whenever a saved class or its fields change.
VERSION = 1
_MANIFEST = "model.json"


def save(model: BaseMKL, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, whole or not at all.

    The file holds the training rows that the model needs, so guard it as you do the data.
    Splitters, scorers and other callables that prediction does not need are saved as text.

    Parameters
    ----------
    model : a fitted kernelweave estimator
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> import kernelweave as kw
    >>> model = kw.MKLClassifier().fit([[0.0], [1.0], [2.0], [3.0]], ["a", "a", "b", "b"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kw.save(model, f"{folder}/model.kw")
    ...     kw.load(f"{folder}/model.kw").predict([[2.5]]).tolist()
    ['b']
    """
    if not isinstance(model, BaseMKL):
        raise TypeError(
            f"save(model, path) takes a kernelweave estimator, not a {type(model).__name__}. Of a "
            "search, save best_estimator_; a Pipeline holds other code, and needs pickle."
        )
    check_is_fitted(model)
    encoder = Encoder()
    root = encoder.encode(model)
    manifest = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    manifest |= {"model": root, "objects": encoder.objects}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, separators=(",", ":"), allow_nan=False))
        for number, array in enumerate(encoder.arrays):
            with archive.open(_array_name(number), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model that `save` wrote. No code in the file is ever run, and nothing is imported.

    Parameters
    ----------
    path : str or path
    trusted : list of classes or functions
        Your own kernels and losses that the model uses, and the classes of any objects that
        are its samples. They are matched by name.

    Returns
    -------
    estimator
    """
    trusted = list(trusted)
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, os.fstat(file.fileno()).st_size, trusted)
        except (UntrustedError, _NewerError) as error:
            raise ValueError(f"Cannot load {path}: {error}") from None
        except Exception as error:
            # Damage can surface as any error of the ZIP, JSON and array readers or a constructor.
            raise ValueError(
                f"{path} is damaged, or is not a kernelweave model file ({error!s:.200}). Copy it "
                "again, or save the model anew."
            ) from error


class _NewerError(Exception):
    pass


def _read(archive: zipfile.ZipFile, size: int, trusted: list[Any]) -> BaseMKL:
    # Members are written uncompressed, and no ordinary repacking shrinks them this much.
    if sum(member.file_size for member in archive.infolist()) > 1000 * size:
        raise ValueError("it unpacks to over 1,000 times its size")
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError(f"its format is {manifest['format']!r}")
    if manifest["version"] > VERSION:
        raise _NewerError(
            f"it has format version {manifest['version']}, from a newer kernelweave than this one "
            f"({__version__}), which reads up to version {VERSION}. Upgrade kernelweave."
        )

    def read_array(number: int) -> np.ndarray:
        with archive.open(_array_name(number)) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            # Reading to the end is what checks the member's CRC.
            if member.read(1):
                raise ValueError(f"array {number} is longer than its shape")
        return array

    model = Decoder(manifest["objects"], read_array, trusted).decode(manifest["model"])
    if not isinstance(model, BaseMKL):
        raise ValueError("it holds no estimator")
    check_is_fitted(model)
    return model


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"
