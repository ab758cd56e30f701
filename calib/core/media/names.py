"""What calib makes of the names of files and folders."""


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 "
    "srf srw"
)
PICTURE_SUFFIXES = RAW_SUFFIXES | _suffixes(
    "jpg jpeg jpe jfif jif pjpeg mpo insp jxl png apng webp gif tif tiff btf tf8 bmp dib psd psb "
    "avif avifs heic heif hif"
)
VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mp insv f4v mov qt mkv webm avi divx wmv asf flv mpg mpeg mpe m2v m2p vob vro ts mts "
    "m2ts m2t mod tod 3gp 3gpp 3g2 ogv ogm h264 264 hevc h265 265"
)
# RAW files that need decoders which LibRaw's wheels lack.
UNSUPPORTED_RAW = _suffixes("gpr x3f")
# These are listed as skipped, so that nobody takes them to have been compared.
UNSUPPORTED = UNSUPPORTED_RAW | _suffixes("jp2 j2k jxr xcf exr tga mxf dv rm rmvb braw r3d")
UNSUPPORTED_REASON = "its format is not supported"
MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES | UNSUPPORTED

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
    """Whether a folder holds thumbnails, a bin or snapshots. Give its whole path, with `/`."""
    lowered = folder.lower()
    return lowered.rpartition("/")[2] in _SIDECAR_FOLDERS or lowered.endswith(_CACHE_ENDINGS)
