"""Adds data that no program knows to a file of each format, and leaves the file readable.

Each takes the file's bytes, the content to add, and a `Random` that chooses the name and place.
"""

import io
import re
import string
import struct
import zlib

from PIL import Image


def name_of(rng):
    """Four letters that are private and optional in a PNG, and mean nothing elsewhere."""
    return ("zq" + rng.choice(string.ascii_uppercase) + rng.choice(string.ascii_lowercase)).encode()


def trailer(data, content, rng):
    return data + content


def second_file(data, content, rng):
    return data + data


def segment(marker, content):
    return bytes([0xFF, marker]) + struct.pack(">H", len(content) + 2) + content


def jpeg_segment(data, content, rng):
    """Before any table or scan, or before the end."""
    places = [found.start() for found in re.finditer(rb"\xff[\xdb\xc4\xda\xd9]", data)]
    at = rng.choice(places)
    return data[:at] + segment(rng.randrange(0xE0, 0xF0), name_of(rng) + content) + data[at:]


def jpeg_gap(data, content, rng):
    at = data.index(b"\xff\xdb")
    return data[:at] + content.replace(b"\xff", b"x") + data[at:]


def exif_tag(data, content, rng):
    exif, at = Image.Exif(), data.index(b"\xff\xdb")
    directory = rng.choice([exif, exif.get_ifd(0x8769), exif.get_ifd(0x8825)])
    directory[rng.randrange(60_000, 65_000)] = content
    return data[:at] + segment(0xE1, exif.tobytes()) + data[at:]


def exif_slack(data, content, rng):
    exif, at = Image.Exif(), data.index(b"\xff\xdb")
    exif[0x0112] = 1
    return data[:at] + segment(0xE1, exif.tobytes() + content) + data[at:]


def png_chunk(data, content, rng):
    at, body = data.index(rng.choice([b"IDAT", b"IEND"])) - 4, name_of(rng) + content
    chunk = len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    return data[:at] + chunk + data[at:]


def gif_extension(data, content, rng):
    block = b"\x21\xff\x0b" + name_of(rng).ljust(11) + bytes([len(content)]) + content + b"\0"
    return data[:-1] + block + data[-1:]


def tiff_tag(data, content, rng):
    tags = {rng.randrange(60_000, 65_000): content}
    Image.open(io.BytesIO(data)).save(written := io.BytesIO(), "TIFF", tiffinfo=tags)
    return written.getvalue()


def riff_chunk(data, content, rng):
    """At the end of the file's list, or of any list of an AVI's."""
    chunk = name_of(rng) + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)
    starts = [
        0,
        *(found.start() for found in re.finditer(rb"LIST....(hdrl|strl|movi)", data, re.S)),
    ]
    ends = {at: at + 8 + int.from_bytes(data[at + 4 : at + 8], "little") for at in starts}
    inner, data = rng.choice(starts), bytearray(data)
    for at in (at for at in starts if at <= inner < ends[at]):
        struct.pack_into("<I", data, at + 4, ends[at] - at - 8 + len(chunk))
    return data[: ends[inner]] + chunk + data[ends[inner] :]


def box(name, content):
    return (8 + len(content)).to_bytes(4) + name + content


def _boxes(data):
    at = 0
    while at < len(data):
        size = int.from_bytes(data[at : at + 4])
        yield data[at + 4 : at + 8], data[at + 8 : at + size]
        at += size


# For the boxes that hold others, how many bytes come before those.
_HOLDERS = dict.fromkeys(b"moov trak edts mdia minf dinf stbl udta ilst iprp ipco".split(), 0)
_HOLDERS |= {b"meta": 4, b"stsd": 8, b"avc1": 78, b"mp4a": 28}


def _with_box(name, content, added, rng):
    header = _HOLDERS[name]
    inside = [box(*child) for child in _boxes(content[header:])]
    holders = [n for n, child in enumerate(inside) if child[4:8] in _HOLDERS]
    if holders and (name == b"stsd" or rng.random() < 0.8):
        n = rng.choice(holders)
        inside[n] = _with_box(inside[n][4:8], inside[n][8:], added, rng)
    else:
        inside.append(added)
    return box(name, content[:header] + b"".join(inside))


def inner_box(data, content, rng):
    """The header moves to the end and leaves padding, so that no frame moves."""
    added = box(rng.choice([name_of(rng), b"uuid", b"free"]), rng.randbytes(16) + content)
    name, header = next(found for found in _boxes(data) if found[0] in _HOLDERS)
    padded = data.replace(box(name, header), box(b"free", bytes(len(header))))
    return padded + _with_box(name, header, added, rng)


def outer_box(data, content, rng):
    return data + box(name_of(rng), content)


def among_the_frames(data, content, rng):
    """Bytes in the box of frames that no frame refers to. Only the header may follow it."""
    frames = next(found for name, found in _boxes(data) if name == b"mdat")
    return data.replace(box(b"mdat", frames), box(b"mdat", frames + content))


# Segment, Info, Tracks, TrackEntry, Video, Cluster, Tags and Tag.
_MASTERS = {0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, 0xE0, 0x1F43B675, 0x1254C367, 0x7373}


def _element(number, content):
    return number + (1 << 56 | len(content)).to_bytes(8) + content


def _elements(data):
    at = 0
    while at < len(data):
        size_at = at + 9 - data[at].bit_length()
        start = size_at + 9 - data[size_at].bit_length()
        size = int.from_bytes(data[size_at:start]) % (1 << 7 * (start - size_at))
        yield data[at:size_at], data[start : start + size]
        at = start + size


def matroska_element(data, content, rng, *, top=True):
    inside = list(_elements(data))
    masters = [n for n, (number, _) in enumerate(inside) if int.from_bytes(number) in _MASTERS]
    if top or (masters and rng.random() < 0.8):
        number, held = inside[n := rng.choice(masters)]
        inside[n] = number, matroska_element(held, content, rng, top=False)
    else:
        inside.append((bytes([0x4F, rng.randrange(256)]), content))
    return b"".join(_element(*element) for element in inside)
