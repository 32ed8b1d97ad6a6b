import io
from datetime import UTC, datetime

import numpy as np
import pytest
from drawn import drawing, font
from fpdf import FPDF
from PIL import Image, ImageDraw, ImageFilter

from stilltrue.models import ocr
from stilltrue.sources.pictures.lookalikes import mend_lookalikes

NOTICE = (
    "The boiler is serviced every autumn\nCall the plumber before the first frost\nCard 4242 4242 4242 4242 is on file"
)
READ = "The boiler is serviced every autumn Call the plumber before the first frost Card [removed] is on file"


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def photo():
    page = drawing(NOTICE, (420, 170)).resize((1260, 510), Image.Resampling.LANCZOS)
    page = page.rotate(4, Image.Resampling.BICUBIC, True, fillcolor="white").filter(ImageFilter.GaussianBlur(1))
    light = np.linspace(0.6, 0.95, page.width)[None, :, None]
    grain = np.random.default_rng(1).normal(0, 4, (page.height, page.width, 1))
    return Image.fromarray((np.asarray(page) * light + grain).clip(0, 255).astype(np.uint8))


def scan(*pages):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for page in pages:
        pdf.add_page()
        pdf.cell(text=page) if isinstance(page, str) else pdf.image(page, w=180)
    return bytes(pdf.output())


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("A.JPG", "JPEG"), ("a.webp", "WEBP"), ("a.png", "BMP")])
def test_a_screenshot_is_read_and_its_secrets_are_removed(stored, write, name, kind):
    [chunk] = stored(write(name, saved(drawing(NOTICE, dark=kind == "PNG"), kind)).parent)
    assert chunk.text.split() == READ.split()


def test_a_screenshot_is_dated_by_its_name(stored, write):
    [chunk] = stored(write("Screenshot 2026-02-03 at 4.05.06\u202fPM.png", saved(drawing(NOTICE))))
    assert chunk.time == datetime(2026, 2, 3, 16, 5, 6, tzinfo=UTC)


def test_a_slanted_photo_is_turned_upright_and_dated_by_its_camera(stored, write):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769)[0x9003] = "2025:10:04 08:30:00"
    [chunk] = stored(write("IMG_0042.jpeg", saved(photo().rotate(90, expand=True), "JPEG", exif=exif)))
    assert (chunk.text.split(), chunk.time) == (READ.split(), datetime(2025, 10, 4, 8, 30, tzinfo=UTC))


def test_the_scanned_pages_of_a_pdf_are_read_beside_its_other_pages(stored, write):
    chunks = stored(write("letter.pdf", scan("A covering letter.", photo())))
    assert [(one.page, one.text.split()) for one in chunks] == [(1, "A covering letter.".split()), (2, READ.split())]


def test_a_picture_with_no_text_adds_nothing_and_a_damaged_one_names_the_fix(keyword_memory, write):
    write("sky.png", saved(Image.new("RGB", (300, 200), "skyblue")))
    report = keyword_memory.add(write("cut.png", saved(drawing(NOTICE))[:900]).parent)
    assert report.added == 0 and [("cut.png" in one.path, "Save it as" in one.reason) for one in report.skipped] == [
        (True, True)
    ]


def test_a_huge_picture_is_refused_before_it_is_unpacked(keyword_memory, write):
    [skipped] = keyword_memory.add(write("vast.png", saved(Image.new("1", (12_000, 12_000))))).skipped
    assert "smaller copy" in skipped.reason


def test_without_the_extra_the_install_command_is_given_and_the_files_are_read_later(
    keyword_memory, write, monkeypatch
):
    write("shot.png", saved(drawing(NOTICE)))
    folder = write("scan.pdf", scan(drawing("The gutters are cleared in spring"))).parent
    with monkeypatch.context() as patch:
        patch.setattr(ocr, "is_installed", lambda: False)
        report = keyword_memory.add(folder)
    assert "[capture]" in report.skipped[0].reason and any("1 picture" in note for note in report.notes)
    assert keyword_memory.add(folder).added == 2


def test_small_text_is_read_as_the_words_that_it_shows(stored, write):
    picture = Image.new("RGB", (420, 70), "white")
    lines = "Hang the lantern by the modem\nPlease close ticket1003 and user1412 today"
    ImageDraw.Draw(picture).text((10, 10), lines, "black", font(14), spacing=10)
    [chunk] = stored(write("a.png", saved(picture)))
    assert chunk.text.split() == lines.split()


@pytest.mark.parametrize(
    ("read", "meant"),
    [("kemel_bum.py", "kernel_bum.py"), ("notel004", "note1004"), ("panel004", "panel004"), ("Tum", "Tum")],
)
def test_look_alikes_are_exchanged_only_where_that_makes_a_word(read, meant):
    assert mend_lookalikes((ocr.OcrWord(read, 0, 0, 9, 9),))[0].text == meant
