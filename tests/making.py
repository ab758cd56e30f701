"""Small pictures, videos and hash tables whose truth is known."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from calib.core.media import sound
from calib.core.media.synthetic import footage
from calib.core.media.synthetic.encoding import write_video

RATE = 12

# Distance: (true pairs, false pairs).
BANDS = {0: (60, 0), 2: (60, 0), 4: (60, 0), 6: (60, 0), 8: (50, 3), 10: (10, 50), 12: (0, 80)}

# What no screen may say before it has explained it.
JARGON = re.compile(r"\b(phash|dense|bits|recipe|valley|within reach|representative|th=|cutoff)")


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize((160, 120), Image.Resampling.BICUBIC)


def shot(seed, seconds=4):
    rng = Random(seed)
    return list(footage.pan(footage.clouds(rng), rng, seconds=seconds, rate=RATE))


def film(seed):
    """Twelve seconds, in three scenes."""
    return [frame for scene in range(3) for frame in shot(f"{seed}-{scene}")]


def video(path, frames, rate=RATE, **options):
    write_video(Path(path), frames, rate=rate, **options)
    return path


def remux(source, target, *, clock=lambda seconds: seconds, prepare=lambda stream: None, **options):
    with av.open(str(source)) as old, av.open(str(target), "w", **options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        prepare(stream)
        for packet in old.demux(video=0):
            if packet.dts is not None:
                base = packet.time_base
                packet.pts, packet.dts = (
                    int(clock(t * base) / base) for t in (packet.pts, packet.dts)
                )
                packet.stream = stream
                new.mux(packet)
    return target


def hash_rows(bands=BANDS, *, seed=0, bits=64):
    """`same` tells the duplicates by their names."""
    rng, rows = np.random.default_rng(seed), []
    for distance, (true, false) in bands.items():
        for n in range(true + false):
            value = int.from_bytes(rng.bytes(bits // 8))
            flips = sum(1 << int(bit) for bit in rng.choice(bits, distance, replace=False))
            group = f"s{seed}d{distance}n{n}"
            rows.append((f"{group}.a", f"{value:0{bits // 4}x}"))
            rows.append((f"{group}{'' if n < true else 'x'}.b", f"{value ^ flips:0{bits // 4}x}"))
    return rows


def hash_table(path, rows=None):
    rows = hash_rows() if rows is None else rows
    path.write_text("path,hash\n" + "".join(f"{name},{value}\n" for name, value in rows))
    return path


def with_files(folder, rows):
    """Puts the same small picture at each row's path. It is too pale for a decoy, or a sheet."""
    picture(0).reduce(8).point(lambda level: 112 + level // 8).save(
        first := folder / rows[0][0], "PNG"
    )
    for name, _ in rows[1:]:
        (folder / name).write_bytes(first.read_bytes())
    return rows


def same(a, b):
    return Path(a).stem == Path(b).stem


def true_precision(lib, th):
    pairs = lib.pairs(th=th)
    return np.mean([same(a, b) for a, b in zip(pairs.a, pairs.b, strict=True)])


def press(widget, action):
    return widget.act(widget.state()["turn"], action)


def sides(widget):
    pair = widget.state()["pair"]
    return widget.gallery.pair(*pair)["sides"] if pair else []


def shown(widget):
    return [side["name"] for side in sides(widget)]


def answer_truly(widget):
    """Yields each answer that was stored, as a row of `labels`.

    As a browser does, it answers the turn that it saw: another session can move the question on.
    """
    while (state := widget.state())["pair"]:
        pair = sorted(side["name"] for side in widget.gallery.pair(*state["pair"])["sides"])
        answer = "same" if same(*pair) else "different"
        if widget.act(state["turn"], answer)["last"].startswith("Last pair"):
            yield ",".join([*pair, answer])


AT = {"filter": "all", "page": 1, "wait": 60}


def on_page(review, path, page=None):
    """A file's group as the review's first page shows it, all in sight, and the file in it."""
    for group in (page or review.page(AT))["groups"]:
        for member in group["members"]:
            if member["name"] == path:
                return group | {"shown": [shown["file"] for shown in group["members"]]}, member
    raise LookupError(path)


def choose(review, path, action, page=None):
    """Does to a file or its group what a key would. `page` is what the screen showed."""
    group, member = on_page(review, path, page)
    if action in ("keep", "remove"):
        return review.mark(AT, group, member["file"], action)
    if action == "apart":
        return review.set_apart(AT, group, member["file"])
    return review.act(AT, group, action)


def as_format_6(store):
    """Takes out of a store what later formats added."""
    tables = ("rank_seeds", "seen", "false_links", "frames", "left_out", "choices", "review_rules")
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(
            "".join(f"DROP TABLE {table};" for table in (*tables, "fits", "sheets"))
            + "DROP TABLE changes; DROP TABLE added; DROP TABLE media;"
            + "DROP TABLE certificates; DROP TABLE covered; DROP TABLE spot_checks;"
            + "".join(
                f"ALTER TABLE labels DROP {name};" for name in ("author", "confirmed", "sheet")
            )
            + "ALTER TABLE library DROP selection; ALTER TABLE library DROP patches;"
            + "ALTER TABLE library DROP hash_only; CREATE TABLE distances (recipe, a, b, distance);"
            + "ALTER TABLE library DROP label_revision; ALTER TABLE draws DROP kind;"
            "CREATE TABLE kept (grouping BLOB NOT NULL, path BLOB NOT NULL, "
            "PRIMARY KEY (grouping, path)) WITHOUT ROWID; PRAGMA user_version = 6"
        )


def counts(library):
    scan = library.last_scan
    return scan.hashed, scan.unchanged, scan.skipped, scan.removed


def snapshot(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def scene(seed, size=(320, 240)):
    """Corners and edges, for keypoints to hold on to."""
    rng, image = Random(seed), picture(seed).resize(size)
    for _ in range(120):
        x, y = rng.randrange(size[0]), rng.randrange(size[1])
        box = x, y, x + rng.randint(5, 40), y + rng.randint(5, 40)
        draw = ImageDraw.Draw(image)
        rng.choice([draw.rectangle, draw.ellipse])(box, tuple(rng.randbytes(3)))
    return image


def photo(seed, size=(320, 240)):
    """A scene with soft edges and a sensor's grain."""
    soft = np.asarray(scene(seed, size).filter(ImageFilter.GaussianBlur(0.7))) * 0.8 + 25
    grain = np.random.default_rng(seed).normal(0, 4, (size[1], size[0], 1))
    return Image.fromarray((soft + grain).clip(0, 255).astype(np.uint8))


def tune(seed, seconds=12):
    """Plucked chords, eight a second."""
    rng, time = np.random.default_rng(seed), np.arange(sound.RATE // 8) / sound.RATE
    pitches = rng.uniform(200, 3000, (8 * seconds, 3, 1))
    notes = np.sin(2 * np.pi * pitches * time).sum(axis=1) * np.sin(8 * np.pi * time) ** 2
    return (0.2 * notes).astype(np.float32).ravel()


def named_pairs(frame):
    return set(zip(frame.a, frame.b, strict=True))


def captioned(image, text):
    """The picture with a joke across its top and its bottom."""
    result = image.copy()
    for y, anchor in ((4, "ma"), (image.height - 4, "md")):
        ImageDraw.Draw(result).text(
            (image.width / 2, y),
            text.upper(),
            "white",
            anchor=anchor,
            font_size=image.width // 14,
            stroke_width=2,
            stroke_fill="black",
        )
    return result


def in_screenshot(image):
    """The picture in a phone's feed."""
    screen = Image.new("RGB", (360, 760), "white")
    screen.paste(image, (20, 170))
    draw = ImageDraw.Draw(screen)
    draw.text((20, 40), "Your feed", "black", font_size=28)
    for line, y in enumerate(range(450, 720, 30)):
        draw.text((20, y), f"Comment number {line} about this post", "black", font_size=16)
    return screen


def add_time_lapse(folder, *, frames, weather, name="{:04}.jpg"):
    """One view, under light that varies by so much `weather`."""
    folder.mkdir(parents=True, exist_ok=True)
    view, rng = np.asarray(photo(1000, (160, 120)), float), np.random.default_rng(0)
    for frame in range(frames):
        patches = Image.fromarray(rng.normal(0, weather, (6, 8)).astype(np.float32))
        light = np.asarray(patches.resize((160, 120), Image.Resampling.BICUBIC))[..., None]
        pixels = view + light + rng.normal(0, 3, (120, 160, 1))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name.format(frame))


def outing(seed):
    """Eight seconds, in two scenes that have corners and edges."""
    frames = []
    for shot_number in range(2):
        view = scene(1000 + 2 * seed + shot_number, (480, 360))
        panned = footage.pan(view, Random(f"{seed}-{shot_number}"), seconds=4, rate=RATE)
        frames += [frame.resize((256, 144), Image.Resampling.BICUBIC) for frame in panned]
    return frames


def slide(seed):
    """A title and four lines of text, on one template."""
    rng, image = Random(seed), Image.new("RGB", (960, 540), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 960, 110), "navy")
    draw.rectangle((0, 500, 960, 540), "gray")
    draw.ellipse((850, 15, 930, 95), "orange")
    for line, y in enumerate((30, 160, 240, 320, 400)):
        words = ("".join(rng.choices("abcdeghilmnoprstuw", k=rng.randint(3, 9))) for _ in range(4))
        draw.text((60, y), " ".join(words), "black" if line else "white", font_size=40)
    return image
