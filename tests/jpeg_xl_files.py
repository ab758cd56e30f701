"""Writes the JPEG XL files that no Python encoder offers, with the libjxl in imagecodecs."""

import ctypes
import struct
from importlib import import_module
from itertools import product

import numpy as np
import pytest

ALPHA, DEPTH, BLACK = 0, 1, 4
# Places in libjxl's JxlBasicInfo and JxlExtraChannelInfo, whose fields all take four bytes.
_WIDTH, _HEIGHT, _BITS, _ORIGINAL_PROFILE, _ANIMATED, _ORIENTATION = 1, 2, 3, 9, 11, 12
_COLOURS, _EXTRAS = 13, 14
_EXTRA_BITS, _PREMULTIPLIED = 1, 5
_SAMPLE_TYPES = {"uint8": 2, "uint16": 3}


def jpeg_xl(
    frames, *, extras=(), bits=8, premultiplied=False, profile=None, orientation=1, lossy=False
):
    """Encode `frames[n, y, x, channel]`. The last channels are of the `extras`."""
    library = ctypes.CDLL(import_module("imagecodecs._jpegxl").__file__)
    if not hasattr(library, "JxlEncoderCreate"):
        pytest.skip("this build of imagecodecs keeps libjxl to itself")
    library.JxlEncoderCreate.restype = ctypes.c_void_p
    library.JxlEncoderFrameSettingsCreate.restype = ctypes.c_void_p

    def call(name, *arguments):
        assert getattr(library, f"JxlEncoder{name}")(*arguments) == 0, name

    def record(initialiser, *arguments, fields=()):
        words = (ctypes.c_uint32 * 64)()
        getattr(library, initialiser)(*arguments[:1], words, *arguments[1:])
        for place, value in dict(fields).items():
            words[place] = value
        return words

    def buffer(planes):
        data = np.rint(planes * ((2**bits - 1) / 255)) * (np.iinfo(sample).max / (2**bits - 1))
        data = np.rint(data).astype(sample).tobytes()
        layout = struct.pack("IIIN", planes.shape[2], _SAMPLE_TYPES[sample], 0, 0)
        return layout, data, ctypes.c_size_t(len(data))

    frames = np.asarray(frames, float)
    count, height, width, channels = frames.shape
    colours, sample = channels - len(extras), "uint8" if bits <= 8 else "uint16"
    encoder = ctypes.c_void_p(library.JxlEncoderCreate(None))
    facts = {_WIDTH: width, _HEIGHT: height, _BITS: bits, _COLOURS: colours, _EXTRAS: len(extras)}
    facts |= {_ORIGINAL_PROFILE: not lossy, _ANIMATED: count > 1, _ORIENTATION: orientation}
    call("SetBasicInfo", encoder, record("JxlEncoderInitBasicInfo", fields=facts))
    for index, kind in enumerate(extras):
        facts = {_EXTRA_BITS: bits, _PREMULTIPLIED: premultiplied and kind == ALPHA}
        info = record("JxlEncoderInitExtraChannelInfo", kind, fields=facts)
        call("SetExtraChannelInfo", encoder, ctypes.c_size_t(index), info)
        call("SetExtraChannelName", encoder, ctypes.c_size_t(index), b"name", ctypes.c_size_t(4))
    if profile:
        call("SetICCProfile", encoder, profile, ctypes.c_size_t(len(profile)))
    else:
        encoding = (ctypes.c_uint64 * 32)()
        library.JxlColorEncodingSetToSRGB(encoding, colours == 1)
        call("SetColorEncoding", encoder, encoding)

    settings = ctypes.c_void_p(library.JxlEncoderFrameSettingsCreate(encoder, None))
    call("SetFrameLossless", settings, not lossy)
    call("FrameSettingsSetOption", settings, 0, ctypes.c_int64(2))  # the effort
    for frame in frames:
        call("SetFrameHeader", settings, record("JxlEncoderInitFrameHeader", fields={0: count > 1}))
        call("AddImageFrame", settings, *buffer(frame[..., :colours]))
        for index in range(len(extras)):
            call("SetExtraChannelBuffer", settings, *buffer(frame[..., [colours + index]]), index)
    library.JxlEncoderCloseInput(encoder)
    output = ctypes.create_string_buffer(3 * frames.size + 100_000)
    place, room = ctypes.c_void_p(ctypes.addressof(output)), ctypes.c_size_t(len(output))
    call("ProcessOutput", encoder, ctypes.byref(place), ctypes.byref(room))
    library.JxlEncoderDestroy(encoder)
    return output.raw[: len(output) - room.value]


def press_profile():
    """Make the ICC profile of a press whose inks are pale, unlike the plain formula for CMYK."""

    def table(inputs, outputs, corners):
        ramp = bytes(range(256))
        identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).flat)
        head = b"mft1" + bytes([0, 0, 0, 0, inputs, outputs, 2, 0]) + identity
        return head + inputs * ramp + corners + outputs * ramp

    def lab(cyan, magenta, yellow, black):
        lightness = (255 - 30 * cyan - 45 * magenta - 10 * yellow) // (1 + 4 * black)
        return bytes([lightness, 128 - 25 * cyan + 40 * magenta, 128 + 45 * yellow])

    white = struct.pack(">3i", 0xF6D6, 0x10000, 0xD32D)
    tags = {
        b"wtpt": b"XYZ " + bytes(4) + white,
        b"A2B0": table(4, 3, b"".join(lab(*inks) for inks in product((0, 1), repeat=4))),
        b"B2A0": table(3, 4, bytes(32)),  # libjxl wants a way back, and nothing takes it
    }
    header = bytes(4) + b"\2\x10\0\0prtrCMYKLab " + bytes(12) + b"acsp" + bytes(28) + white
    listing, end = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, content in tags.items():
        listing += struct.pack(">4sII", name, end, len(content))
        end += len(content)
    return end.to_bytes(4) + header.ljust(124, b"\0") + listing + b"".join(tags.values())
