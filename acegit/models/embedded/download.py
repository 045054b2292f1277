"""Find the GGUF file for a path or a hub repository, downloading and converting once."""

import hashlib
import json
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock

from acegit.errors import ModelError
from acegit.models.cache_folder import cache_folder
from acegit.options import spell

_PREFERRED_QUANTISATIONS = ("q4_0", "q4_k_m", "q8_0")
_CHECKPOINT_FILES = ["config.json", "tokenizer*.json", "*.jinja", "model*.safetensors"]


def gguf_file(source: str) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        if ready := _best([file.name for file in path.glob("*.gguf")]):
            return path / ready
        stamps = sorted((file.name, file.stat().st_mtime_ns) for file in path.glob("*.safetensors"))
        key = f"{path.resolve()}{stamps}"
    elif source.count("/") == 1 and source[0] not in "./~" and not source.endswith(".gguf"):
        key = source
    else:
        raise ModelError(f"local:{source} is neither a file, a folder nor an owner/name on the hub")
    digest = hashlib.sha256(key.encode()).hexdigest()[:8]
    target = cache_folder() / "models" / f"{path.name}-{digest}.gguf"
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not target.exists():
            _make(path if path.is_dir() else _download(source), target)
    return target


def _make(found: Path, target: Path) -> None:
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    if found.is_dir():
        from acegit.models.embedded.convert import convert

        convert(found, partial)
    else:
        try:
            partial.hardlink_to(found.resolve())
        except OSError:
            partial.symlink_to(found.resolve())
    partial.replace(target)


def _download(repository: str) -> Path:
    """A GGUF file if the repository has one, and otherwise the folder of its checkpoint."""
    import huggingface_hub as hub

    from acegit.models.embedded.convert import check_architecture

    try:
        names = hub.list_repo_files(repository)
        if ready := _best(names):
            return Path(hub.hf_hub_download(repository, ready))
        # Look before fetching gigabytes that could not be converted.
        config = Path(hub.hf_hub_download(repository, "config.json"))
        check_architecture(json.loads(config.read_bytes()))
        # One by one: `snapshot_download` lists the files again, by commit, which a mirror may lack.
        for name in names:
            if any(fnmatch(name, pattern) for pattern in _CHECKPOINT_FILES):
                hub.hf_hub_download(repository, name, revision=config.parent.name)
        return config.parent
    except ModelError:
        raise
    except Exception as error:  # The hub client lets its HTTP library's own errors through.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"cannot download {repository}: {reason}\n"
            "Check the name and the network, or pass "
            f"{spell('model', 'local:<path to a GGUF file>')}."
        ) from error


def _best(names: list[str]) -> str | None:
    whole = sorted(
        name
        for name in names
        if name.endswith(".gguf") and "-of-" not in name and "mmproj" not in name
    )
    liked = (name for kind in _PREFERRED_QUANTISATIONS for name in whole if kind in name.lower())
    return next(liked, whole[0] if whole else None)
