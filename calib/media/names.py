"""What calib makes of the names of files and folders."""


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


PICTURE_SUFFIXES = _suffixes(
    "jpg jpeg jpe jfif jif pjpeg mpo png apng webp gif tif tiff bmp dib avif heic heif hif"
)
VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v f4v mov qt mkv webm avi divx wmv asf flv mpg mpeg mpe m2v vob ts mts m2ts m2t tod "
    "3gp 3g2 ogv ogm h264 264 hevc h265 265"
)
RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl "
    "sr2 srf srw x3f"
)
_OTHER_SUFFIXES = _suffixes("jxl jp2 j2k jxr psd psb xcf exr tga mxf dv rm rmvb braw r3d")
# These are listed with their reason, so that nobody takes them to have been compared.
UNSUPPORTED = dict.fromkeys(RAW_SUFFIXES, "camera RAW files are not supported") | {
    suffix: f"{suffix[1:].upper()} files are not supported" for suffix in _OTHER_SUFFIXES
}
MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES | set(UNSUPPORTED)

# Thumbnails, bins and snapshots: each would pass for duplicates of the user's files.
_SIDECAR_FOLDERS = {
    *("@eadir", "@tmp", "@sharebin", "#recycle", "#snapshot"),  # Synology
    *("@__thumb", "@recycle", "@recently-snapshot", "@transcode"),  # QNAP
    *("$recycle.bin", "recycler", "system volume information"),  # Windows
    *("__macosx", "network trash folder", "temporary items"),  # macOS
    *("~snapshot", "lost+found"),
}
_CACHE_ENDINGS = (
    ".lrdata",
    *(f".photoslibrary/{part}" for part in ("resources", "private", "thumbnails", "previews")),
)


def is_sidecar_folder(folder: str) -> bool:
    """`folder` is a whole path, with `/`."""
    lowered = folder.lower()
    return lowered.rpartition("/")[2] in _SIDECAR_FOLDERS or lowered.endswith(_CACHE_ENDINGS)
