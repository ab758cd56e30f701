"""Draws screenshots that show a photograph small, each on a template that never changes."""

from random import Random

from PIL import Image, ImageDraw, ImageOps

LINES = (
    "Look what I came across this morning",
    "Is that the one from last summer?",
    "Yes, we should go back some time",
    "Send me the full size if you have it",
    "I will be there at about half past six",
    "That would look good in the hallway",
    "Who took it? The light is lovely",
    "No idea, it came from the family chat",
    "Do not forget the tickets on Friday",
    "It was much colder than it looks",
    "Saving this one for later, thank you",
    "They say it is quieter in the autumn",
)
PHONE = (720, 1560)
LAPTOP = (1440, 900)


def chat(photo: Image.Image, rng: Random) -> Image.Image:
    """A phone's chat, where the photograph is one bubble among the messages."""
    screen = Image.new("RGB", PHONE, "#e9e2d8")
    draw = _with_bars(screen, "Family", ink="white", bar="#0b6157")
    shown = ImageOps.contain(photo, (rng.randint(380, 520), 620))
    place = rng.randrange(6)
    top = 190
    for number, line in enumerate(rng.sample(LINES, len(LINES))):
        if number == place:
            screen.paste(shown, (rng.choice([24, 696 - shown.width]), top))
            top += shown.height + 24
        if top > 1350:
            break
        width = draw.textlength(line, font_size=28) + 40
        left, colour = rng.choice([(24, "white"), (696 - width, "#d6f8c8")])
        draw.rounded_rectangle((left, top, left + width, top + 68), 18, colour)
        draw.text((left + 20, top + 16), line, "#111", font_size=28)
        top += 92
    return screen


def article(photo: Image.Image, rng: Random) -> Image.Image:
    """A laptop's browser, where the photograph stands in a column of text."""
    screen = Image.new("RGB", LAPTOP, "white")
    draw = _with_window(screen, "example.org/stories", ink="#222", bar="#dde1e6")
    draw.text((300, 110), rng.choice(LINES), "black", font_size=40)
    shown = ImageOps.contain(photo, (rng.randint(440, 680), 480))
    top = 190 + 28 * rng.randrange(6)
    for y in [*range(190, top - 10, 28), *range(top + shown.height + 20, 880, 28)]:
        draw.text((300, y), ". ".join(rng.sample(LINES, 2)), "#333", font_size=19)
    screen.paste(shown, (300, top))
    for row, line in enumerate(LINES[:8]):
        draw.text((1120, 200 + 44 * row), line, "#1a56b0", font_size=16)
    return screen


def forum(photo: Image.Image, rng: Random) -> Image.Image:
    """A laptop's dark forum, where the photograph is attached to one of the posts."""
    screen = Image.new("RGB", LAPTOP, "#2f3136")
    draw = _with_window(screen, "example.org/forum", ink="#ddd", bar="#1d1e22")
    draw.rectangle((0, 80, 260, 900), "#25272b")
    for row, name in enumerate(("general", "photos", "travel", "recipes", "for sale", "help")):
        draw.text((30, 110 + 40 * row), f"# {name}", "#9aa", font_size=20)
    shown = ImageOps.contain(photo, (rng.randint(400, 550), 400))
    place = rng.randrange(5)
    top = 100
    for number, line in enumerate(rng.sample(LINES, len(LINES))):
        draw.ellipse((290, top, 334, top + 44), rng.choice(["#d65", "#5a8", "#68d"]))
        draw.text((350, top + 10), line, "#ddd", font_size=19)
        top += 62
        if number == place:
            screen.paste(shown, (350, top))
            top += shown.height + 20
    return screen


def _with_bars(screen: Image.Image, title: str, *, ink: str, bar: str) -> ImageDraw.ImageDraw:
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 720, 160), bar)
    draw.text((30, 12), "9:41", ink, font_size=26)
    draw.rounded_rectangle((636, 16, 690, 40), 6, outline=ink, width=3)
    draw.ellipse((70, 68, 146, 144), "#cbd5d8")
    draw.text((170, 84), title, ink, font_size=38)
    draw.rounded_rectangle((20, 1450, 600, 1534), 42, "white")
    draw.text((60, 1474), "Message", "#888", font_size=30)
    draw.ellipse((616, 1450, 700, 1534), bar)
    return draw


def _with_window(screen: Image.Image, address: str, *, ink: str, bar: str) -> ImageDraw.ImageDraw:
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 1440, 80), bar)
    for number, colour in enumerate(("#f55", "#fb3", "#3c4")):
        draw.ellipse((20 + 26 * number, 32, 36 + 26 * number, 48), colour)
    draw.rounded_rectangle((260, 20, 1180, 60), 20, outline="#888", width=2)
    draw.text((290, 29), address, ink, font_size=18)
    return draw


SCREENS = (chat, article, forum)
