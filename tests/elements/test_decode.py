"""The pictures that clikadecode gives, and what it says when there are none."""

import struct
import zlib

import numpy as np
import pytest
from known_models import constant_model, first_error, flat, read_lines
from PIL import Image, ImageOps

WIDTH, HEIGHT = 96, 64
ORIENTATION = 0x0112
VIDEO = f"videotestsrc num-buffers=10 ! video/x-raw,format=I420,width={WIDTH},height={HEIGHT}"
SOUND = "audiotestsrc num-buffers=10"


@pytest.fixture
def make(gst_launch, tmp_path):
    """Writes a file with GStreamer: the pipeline ends where the file's bytes leave it."""

    def write(name, pipeline, branches=""):
        result = gst_launch(f"{pipeline} ! filesink location={tmp_path / name} {branches}")
        assert result.returncode == 0, result.stderr
        return tmp_path / name

    return write


@pytest.fixture
def decode(gst_launch, tmp_path):
    """Returns the frames of a pipeline that ends in clikadecode."""

    def frames(pipeline, env=None):
        files = f"multifilesink location={tmp_path}/frame%03d.png"
        result = gst_launch(f"{pipeline} ! video/x-raw,format=RGB ! pngenc ! {files}", env)
        assert result.returncode == 0, result.stderr
        return [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("frame*.png"))]

    return frames


def quadrants():
    """A picture that each turn and flip changes."""
    colours = np.array([[[230, 30, 30], [30, 230, 30]], [[30, 30, 230], [240, 240, 240]]], np.uint8)
    return Image.fromarray(colours).resize((WIDTH, HEIGHT), Image.Resampling.NEAREST)


def assert_same_picture(frame, expected):
    expected = np.asarray(expected)
    assert frame.shape == expected.shape
    assert np.abs(frame.astype(int) - expected).mean() < 12


def save_jpeg(path, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    quadrants().save(path, quality=95, exif=exif)
    return ImageOps.exif_transpose(Image.open(path))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(decode, tmp_path, orientation):
    upright = save_jpeg(tmp_path / "photo.jpg", orientation)
    (frame,) = decode(f"filesrc location={tmp_path}/photo.jpg ! clikadecode")
    assert_same_picture(frame, upright)


def test_exif_after_a_long_header(decode, tmp_path):
    path = tmp_path / "photo.jpg"
    upright = save_jpeg(path, 6)
    comment = b"\xff\xfe" + struct.pack(">H", 30002) + b"x" * 30000
    jpeg = path.read_bytes()
    after_jfif = 4 + struct.unpack(">H", jpeg[4:6])[0]
    path.write_bytes(jpeg[:after_jfif] + comment + jpeg[after_jfif:])
    (frame,) = decode(f"clikadecode uri={path}")
    assert_same_picture(frame, upright)


def test_what_a_phone_appends_is_no_frame(decode, tmp_path):
    preview = Image.new("RGB", (32, 16))
    quadrants().save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[preview], quality=95)
    (frame,) = decode(f"clikadecode uri={tmp_path}/a.jpg")
    assert_same_picture(frame, quadrants())


def test_each_photo_has_its_own_orientation(decode, tmp_path):
    orientations = [6, 1, 3, 8, 8, 1]
    photos = [save_jpeg(tmp_path / f"{n}.jpg", value) for n, value in enumerate(orientations)]
    source = f"multifilesrc location={tmp_path}/%d.jpg caps=image/jpeg,framerate=1/1"
    frames = decode(f"{source} ! clikadecode")
    for frame, upright in zip(frames, photos, strict=True):
        assert_same_picture(frame, upright)


def turn_video(path, degrees):
    """The display matrix lies 44 bytes into the header of an MP4's track."""
    cosine, sine = {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}[degrees]
    data = bytearray(path.read_bytes())
    matrix = (value << 16 for value in (cosine, sine, 0, -sine, cosine))
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *matrix)
    path.write_bytes(data)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_of_a_video(make, decode, tmp_path, degrees):
    quadrants().save(tmp_path / "still.png")
    path = make(
        "phone.mp4",
        f"filesrc location={tmp_path}/still.png ! pngdec ! imagefreeze num-buffers=5 "
        "! videoconvert ! video/x-raw,format=I420 ! x264enc ! mp4mux",
    )
    turn_video(path, degrees)
    frames = decode(f"filesrc location={path} ! clikadecode")
    assert len(frames) == 5
    for frame in frames:
        assert_same_picture(frame, quadrants().rotate(-degrees, expand=True))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.png", "L"),
        ("a.jpg", "L"),
        ("a.bmp", "RGB"),
        ("a.tiff", "RGB"),
        ("a.gif", "P"),
    ],
)
def test_still_pictures(decode, tmp_path, name, mode):
    picture = quadrants().convert(mode)
    picture.save(tmp_path / name)
    (frame,) = decode(f"clikadecode uri={(tmp_path / name).as_uri()}")
    assert_same_picture(frame, picture.convert("RGB"))


@pytest.mark.parametrize(
    "writer",
    [
        "jpegenc ! avimux",
        "avimux",
        "vp8enc ! webmmux",
        "x264enc ! mpegtsmux",
        "x264enc ! video/x-h264,stream-format=byte-stream",
    ],
)
def test_containers(make, decode, tmp_path, writer):
    path = make("video", f"{VIDEO} ! {writer}").rename(tmp_path / "café #1 100%")
    assert len(decode(f"clikadecode 'uri={path}'")) == 10


def test_sound_needs_no_decoder(make, decode):
    path = make(
        "film.mkv",
        "matroskamux name=mux",
        f"{SOUND} ! vorbisenc ! queue ! mux. {VIDEO} ! jpegenc ! queue ! mux.",
    )
    hidden = {"GST_PLUGIN_FEATURE_RANK": "vorbisdec:0,ivorbisdec:0"}
    assert len(decode(f"filesrc location={path} ! clikadecode", hidden)) == 10


@pytest.mark.parametrize("writer", ["wavenc", "vorbisenc ! oggmux", "avenc_aac ! mp4mux"])
def test_file_without_a_picture(make, gst_launch, writer):
    path = make("sound", f"{SOUND} ! {writer}")
    error = first_error(gst_launch(f"filesrc location={path} ! clikadecode ! fakesink"))
    assert "has sound" in error
    assert "no picture" in error


def test_missing_picture_decoder(make, gst_launch):
    film = make(
        "film.mkv",
        "matroskamux name=mux",
        f"{SOUND} ! queue ! mux. {VIDEO} ! vp8enc ! queue ! mux.",
    )
    hidden = {"GST_PLUGIN_FEATURE_RANK": "vp8dec:0,avdec_vp8:0"}
    assert "video/x-vp8" in first_error(gst_launch(f"clikadecode uri={film} ! fakesink", hidden))


def test_missing_still_decoder(gst_launch, tmp_path):
    quadrants().save(tmp_path / "a.bmp")
    hidden = {"GST_PLUGIN_FEATURE_RANK": "avdec_bmp:0,gdkpixbufdec:0"}
    result = gst_launch(f"clikadecode uri={tmp_path}/a.bmp ! fakesink", hidden)
    assert "image/bmp" in first_error(result)


def test_file_cut_within_its_first_picture(make, gst_launch):
    path = make("cut.mp4", f"{VIDEO} ! x264enc ! mp4mux faststart=true")
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"mdat") + 100])
    assert first_error(gst_launch(f"clikadecode uri={path} ! fakesink"))


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("clikadecode uri=missing.mp4", "missing.mp4"),
        ("clikadecode uri=nosuch://me:swordfish@camera/door", "nosuch://camera/door"),
        ("clikadecode uri=nosuch://me:sword/fish@camera/door", "nosuch://camera/door"),
        ("videotestsrc ! clikadecode uri=film.mp4", "both a uri and an element"),
    ],
)
def test_bad_location(gst_launch, pipeline, words):
    result = gst_launch(f"{pipeline} ! fakesink")
    assert words in first_error(result)
    assert "sword" not in result.stdout + result.stderr


def test_drawing_leaves_the_decoders_references_alone(make, decode, tmp_path):
    """Frames are shared with the decoder, which predicts later ones from them."""
    moving = VIDEO.replace("num-buffers=10", "num-buffers=40 horizontal-speed=3")
    path = make("moving.mkv", f"{moving} ! x264enc ! matroskamux")
    model = constant_model(tmp_path, {"y": np.array([[[0, 0, 32, 32, 0.9, 0]]])})
    infer = f"clikainfer model={model} layout=list normalize=unit"

    plain = decode(f"filesrc location={path} ! decodebin ! videoconvert")
    drawn = decode(
        f"clikadecode uri={path} ! {infer} ! clikaoverlay show=boxes ! tee name=t "
        "! queue ! fakevideosink sync=false t. ! queue ! videoconvert"
    )
    assert len(plain) == len(drawn) == 40
    for before, after in zip(plain, drawn, strict=True):
        assert not np.array_equal(before, after)
        assert np.array_equal(before[:, WIDTH // 4 + 4 :], after[:, WIDTH // 4 + 4 :])


@pytest.mark.parametrize("ratio", ["-1/1", "0/1"])
def test_impossible_pixel_aspect_ratio(gst_launch, tmp_path, ratio):
    model = constant_model(tmp_path, {"y": np.array([[[0, 0, 64, 64, 0.9, 0]]])})
    infer = f"clikainfer model={model} layout=list normalize=unit resize=letterbox"
    source = f"{flat(64, 64)} ! capssetter caps=video/x-raw,pixel-aspect-ratio={ratio}"
    (line,) = read_lines(gst_launch(f"{source} ! clikadecode ! {infer} ! clikasink"))
    assert line["objects"][0]["box"] == [0, 0, 32, 32]


@pytest.mark.parametrize("channels", [3, 4])
def test_png_of_16_bits(decode, tmp_path, channels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = np.array(quadrants().convert("RGBA"))
    # Transparent red is how a frame begins whose rows are a sample late.
    pixels[0, 0] = [255, 0, 0, 0]
    rows = (pixels[..., :channels].astype(int) * 257).astype(">u2")
    header = struct.pack(">IIBBxxx", WIDTH, HEIGHT, 16, 2 if channels == 3 else 6)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = map(chunk, [b"IHDR" + header, b"IDAT" + data, b"IEND"])
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    (frame,) = decode(f"clikadecode uri={tmp_path}/a.png")
    assert np.array_equal(frame, pixels[..., :3])


@pytest.mark.parametrize("progressive", [False, True])
def test_cmyk_is_named(gst_launch, tmp_path, progressive):
    quadrants().convert("CMYK").save(tmp_path / "a.jpg", progressive=progressive)
    assert "CMYK" in first_error(gst_launch(f"clikadecode uri={tmp_path}/a.jpg ! fakesink"))


def test_half_a_png_is_named(gst_launch, tmp_path):
    path = tmp_path / "a.png"
    quadrants().resize((512, 512)).save(path, compress_level=0)
    path.write_bytes(path.read_bytes()[:300000])
    # The parser and decodebin race to report it.
    for _ in range(8):
        assert " end" in first_error(
            gst_launch(f"filesrc location={path} ! clikadecode ! fakesink")
        )


def test_gray_without_a_matrix_stays_gray(decode):
    gray = f"{flat()} ! videoconvert ! video/x-raw,format=GRAY8"
    (frame,) = decode(f"{gray} ! capssetter caps=video/x-raw,colorimetry=1:0:0:0 ! clikadecode")
    assert frame.min() > 100 and np.ptp(frame) <= 1
