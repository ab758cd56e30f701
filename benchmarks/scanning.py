"""Races scanning against other tools. Each race takes a scratch folder."""

import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image

import calib
from benchmarks.timing import cpu_clock, on, race, show
from calib.core.media.opening import reading_video
from calib.core.media.synthetic import footage
from calib.core.media.videos import sampled
from calib.core.recipes.image.hashes import dhash
from calib.core.recipes.video.ticks import TICK_SECONDS

PHOTOS = 200
SMALL_FILES = 100_000
# Grain decides a JPEG's size, and most of the time that decoding it takes.
GRAINS = (4, 7)
VIDEO_RECIPES = ("dense+patches", "dense", "buckets")
CLIPS = 3
CLIP_SECONDS = 60
CLIP_RATE = 30
CLIP_SIZE = 1280, 720


def photos(folder: Path) -> None:
    """Races a scan of the folder's photos, or of made-up ones if it is empty."""
    if any(folder.iterdir()):
        return _race_photos(folder)
    for grain in GRAINS:
        write_photos(folder, grain)
        _race_photos(folder)


def _race_photos(folder: Path) -> None:
    import imagehash
    from perception.hashers import PHash

    files = sorted(map(str, folder.iterdir()))

    def reduced(file: str) -> None:
        with Image.open(file) as image:
            image.draft(None, (256, 256))
            image.load()

    peers = {
        "imagehash": lambda: [imagehash.phash(Image.open(file)) for file in files],
        # In a process of its own, since its threads would keep the cores that they started on.
        "imgdd": lambda: _python(f"import imgdd; imgdd.hash({str(folder)!r}, algo='pHash')"),
        "perception": lambda: list(map(PHash().compute, files)),
        "Pillow's reduced decode alone": lambda: list(map(reduced, files)),
    }

    works = {name: on(1, work) for name, work in peers.items()}
    took = race(works | {f"{n}": on(n, partial(scan, folder)) for n in (1, 2)})
    megabytes = np.mean([file.stat().st_size for file in folder.iterdir()]) / 1e6
    for name in peers:
        show(
            f"Scan {len(files)} JPEGs of {megabytes:.1f} MB, one core", took["1"], name, took[name]
        )
    show("The same on two cores", took["2"], "calib on one", took["1"])


def hevc(folder: Path) -> None:
    """Races HEVC as phones record it: a keyframe each second, with B-frames or without."""
    for count in (3, 0):
        clips = folder / str(count)
        clips.mkdir()
        parameters = f"log-level=none:keyint={CLIP_RATE}:bframes={count}:b-adapt=0:bitrate=8000"
        options = {"preset": "superfast", "x265-params": parameters}
        scene = (image.resize((1920, 1080)) for image in islice(scenes(Random(0)), 10 * CLIP_RATE))
        _encode(clips / "0.mov", scene, codec="libx265", options=options)
        for name in range(1, 6):
            (clips / f"{name}.mov").hardlink_to(clips / "0.mov")
        print(f"1080p HEVC, with {count} B-frames in a row:")
        videos(clips)


def videos(folder: Path) -> None:
    """Races a scan of the folder's videos, or of made-up ones if it is empty."""
    if not any(folder.iterdir()):
        write_clips(folder)
    files = sorted(folder.iterdir())

    def ffmpeg() -> None:
        for file in files:
            with tempfile.TemporaryDirectory() as frames:
                command = ["ffmpeg", "-v", "error", "-i", file, "-vf", "fps=1/5"]
                subprocess.run([*command, f"{frames}/%04d.jpg"], check=True)
                for frame in Path(frames).iterdir():
                    dhash(Image.open(frame), size=8)

    def floor() -> None:
        for file in files:
            with reading_video(file) as video:
                sampled(video, TICK_SECONDS, lambda frames: deque(frames, maxlen=0))

    scans = {name: partial(scan, folder, video_recipe=name) for name in VIDEO_RECIPES}
    took = race(scans | {"ffmpeg": ffmpeg, "floor": floor}, clock=cpu_clock)
    for name in scans:
        work = f"Scan {len(files)} videos, `{name}`, CPU time"
        show(work, took[name], "`ffmpeg -vf fps=1/5` and a dHash", took["ffmpeg"])
    default = took[VIDEO_RECIPES[0]]
    show("The default scan", default, "Decoding the frames that it samples", took["floor"])


def rescan(folder: Path) -> None:
    """Races a scan that finds nothing changed against `find`."""
    media = folder / "media"
    rng = Random(0)
    for n in range(SMALL_FILES):
        album = media / f"album-{n // 200}"
        album.mkdir(parents=True, exist_ok=True)
        Image.frombytes("L", (8, 8), rng.randbytes(64)).save(album / f"IMG_{n}.png")
    again = partial(calib.scan, media, store=folder / "data/media.sqlite", progress=False)
    again()
    run = partial(subprocess.run, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    stat = ["-exec", "stat", "-c", "%s %Y %Z %n", "{}", "+"]
    works = {
        "`calib.scan`": again,
        "`calib scan`": partial(run, [sys.executable, "-m", "calib", "scan", media]),
        "find": partial(run, ["find", media, "-type", "f", *stat]),
        "help": partial(run, [sys.executable, "-m", "calib", "--help"]),
        "bare": partial(_python, "pass"),
    }
    took = race(works, laps=7)
    for name in list(works)[:2]:
        work = f"Rescan {SMALL_FILES:,} unchanged files, {name}"
        show(work, took[name], "`find` with `stat`", took["find"])
    show("`calib --help`", took["help"], "Starting Python", took["bare"])


def scan(folder: Path, **options: object) -> None:
    """Scans into a new store, with the workers' start and the content hash."""
    with tempfile.TemporaryDirectory() as scratch:
        done = calib.scan(folder, store=Path(scratch, "x.sqlite"), progress=False, **options)
        assert not done.last_scan.skipped


def _python(code: str) -> None:
    subprocess.run([sys.executable, "-c", code], check=True)


def write_photos(folder: Path, deviation: float) -> None:
    rng = Random(0)
    grain = np.random.default_rng(0).normal(0, deviation, (3000, 4000, 3)).astype(np.int16)
    for n in range(PHOTOS):
        large = np.asarray(footage.clouds(rng).resize((4000, 3000))) + grain
        Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(folder / f"{n}.jpg", quality=92)


def write_clips(folder: Path) -> None:
    for clip in range(CLIPS):
        _write_clip(folder / f"{clip}.mp4", Random(clip))
        for name in "ab":  # encoding takes far longer than scanning
            (folder / f"{clip}{name}.mp4").hardlink_to(folder / f"{clip}.mp4")


def _write_clip(path: Path, rng: Random) -> None:
    """Encodes with x264's defaults: B-frames, and a keyframe at each cut or every 250 frames."""
    _encode(path, islice(scenes(rng), CLIP_SECONDS * CLIP_RATE), codec="libx264", options={})


def _encode(
    path: Path, images: Iterator[Image.Image], *, codec: str, options: dict[str, str]
) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, CLIP_RATE, options)
        for image in images:
            if not stream.codec_context.is_open:
                stream.codec_context.width, stream.codec_context.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def scenes(rng: Random, size: tuple[int, int] = CLIP_SIZE) -> Iterator[Image.Image]:
    """A camera that pans and zooms over a textured picture, and cuts every twelve seconds."""
    frames = 12 * CLIP_RATE
    while True:
        texture = Image.frombytes("L", (480, 270), rng.randbytes(480 * 270)).convert("RGB")
        layers = (layer.resize((1920, 1080)) for layer in (footage.clouds(rng), texture))
        scene = Image.blend(*layers, 0.15)
        for share in np.arange(frames) / frames:
            x, y = 400 * share, 200 * share
            zoom = 1 + 0.15 * share
            box = x, y, x + CLIP_SIZE[0] * zoom, y + CLIP_SIZE[1] * zoom
            yield scene.resize(size, Image.Resampling.BILINEAR, box)
