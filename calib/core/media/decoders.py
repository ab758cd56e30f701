"""The packages that only some files or recipes need, and what to say when one is missing.

Each is imported where it is used, so that a service can do without those that it never meets.
"""

from calib.errors import UnreadableFile

# What to install, by the module that is imported.
_PACKAGES = {
    "av": "av",
    "imagecodecs": "imagecodecs",
    "imagehash": "imagehash",
    "pillow_heif": "pillow-heif",
    "pillow_jxl": "pillow-jxl-plugin imagecodecs",
    "psd_tools": "psd-tools",
    "rawpy": "rawpy",
    "scipy": "scipy",
    "tifffile": "tifffile imagecodecs",
}


class MissingDecoder(UnreadableFile):
    """A file needs a package that is not installed."""

    @classmethod
    def of(cls, path: str, error: ModuleNotFoundError) -> "MissingDecoder":
        """Words the failed import for the file at `path`."""
        module = (error.name or "a package").partition(".")[0]
        remedy = f"run `pip install {_PACKAGES[module]}`" if module in _PACKAGES else "install it"
        return cls(path, f"it needs {module}, which is not installed; {remedy}")
