"""Frames in CUDA memory, from GStreamer's own decoder and uploader, against the same on the CPU.

On the emulator those elements are the real ones too, over an emulated driver.
"""

import pytest
from known_models import first_error, identity_model
from test_decode import turn_video
from test_pieces import finder
from traced import HEIGHT, N_FRAMES, SMALL, WIDTH, assert_same_tensors, pattern

FRAME_BYTES = WIDTH * HEIGHT * 3 // 2
RAW = "task=raw normalize=unit precision=exact"
UPLOAD = "cudaupload ! video/x-raw(memory:CUDAMemory)"


@pytest.fixture(scope="module", autouse=True)
def needs_nvdec(launch_traced):
    if "no element" in launch_traced("fakesrc num-buffers=0 ! nvh264dec ! fakesink").stderr:
        pytest.skip("GStreamer has no nvh264dec")


@pytest.fixture(scope="module")
def video(play_traced, tmp_path_factory):
    """A source of H.264 in a container."""
    path = tmp_path_factory.mktemp("video") / "video.mp4"
    play_traced(f"{pattern('I420')} ! x264enc ! mp4mux ! filesink location={path}")
    return f"filesrc location={path}"


@pytest.fixture(scope="module")
def downloaded(video):
    """What NVDEC makes of it, in system memory."""
    return f"{video} ! qtdemux ! h264parse ! nvh264dec ! video/x-raw"


@pytest.fixture
def identity(tmp_path):
    return f"clikainfer model={identity_model(tmp_path, (1, 3, 12, 16))} {RAW}"


@pytest.mark.parametrize(
    "pixel_format", ["NV12", "P010_10LE", "P016_LE", "I420", "Y444_16LE", "GBR", "BGRA"]
)
def test_pitched_frames_are_read_in_place(play_traced, identity, pixel_format):
    """Some formats are read only in CUDA memory, and have their nearest in system memory."""
    nearest = {"P016_LE": "P010_10LE", "Y444_16LE": "Y444", "GBR": "RGB"}.get(pixel_format)
    ours, expected = (
        play_traced(f"{pattern(name, 322, 242, count=3)} ! {rest} ! clikasink")
        for name, rest in [
            (pixel_format, f"{UPLOAD} ! {identity} device=cuda"),
            (nearest or pixel_format, f"{identity} device=reference"),
        ]
    )
    assert_same_tensors(ours, expected, 0.01 if nearest else 1e-4)
    assert ours.per_frame("uploaded") < SMALL


def test_only_the_rows_that_are_needed_are_uploaded(play_traced, identity):
    ours = play_traced(f"{pattern()} ! {identity} device=cuda margin=-0.25 ! clikasink")
    assert FRAME_BYTES / 4 <= ours.per_frame("uploaded") < FRAME_BYTES / 4 + SMALL


@pytest.mark.parametrize("device", ["cuda", "cuda:1"])
def test_decoding_follows_the_model(play_traced, library, video, downloaded, identity, device):
    if not library.has_device(device):
        pytest.skip(f"there is no {device}")
    ours = play_traced(f"{video} ! clikadecode ! queue ! {identity} device={device} ! clikasink")
    assert_same_tensors(
        ours, play_traced(f"{downloaded} ! {identity} device=reference ! clikasink")
    )
    assert ours.per_frame("uploaded") < SMALL
    assert ours.per_frame("downloaded") < 4 * 3 * 12 * 16 + SMALL


def test_a_stock_decoder_shares_the_context(play_traced, downloaded, identity):
    ours = play_traced(f"{downloaded}(memory:CUDAMemory) ! {identity} device=cuda ! clikasink")
    assert_same_tensors(
        ours, play_traced(f"{downloaded} ! {identity} device=reference ! clikasink")
    )
    assert ours.per_frame("uploaded") < SMALL


def test_frames_of_another_gpu_are_copied(play_traced, library, downloaded, identity):
    if not library.has_device("cuda:1"):
        pytest.skip("there is one GPU")
    ours = play_traced(f"{downloaded}(memory:CUDAMemory) ! {identity} device=cuda:1 ! clikasink")
    assert_same_tensors(
        ours, play_traced(f"{downloaded} ! {identity} device=reference ! clikasink")
    )
    assert ours.per_frame("uploaded") >= FRAME_BYTES


def test_a_model_on_the_cpu_takes_cuda_memory(play_traced, downloaded, identity):
    ours = play_traced(f"{downloaded}(memory:CUDAMemory) ! {identity} device=cpu ! clikasink")
    assert_same_tensors(
        ours, play_traced(f"{downloaded} ! {identity} device=reference ! clikasink")
    )
    assert ours.per_frame("downloaded") == FRAME_BYTES


def test_decoding_is_where_it_is_told(play_traced, launch_traced, video, downloaded, identity):
    software = play_traced(f"{video} ! clikadecode device=cpu ! {identity} device=cuda ! clikasink")
    assert not [name for name in software.made if name.startswith("nv")]
    assert software.per_frame("uploaded") >= FRAME_BYTES

    ours = play_traced(f"{video} ! clikadecode device=cuda ! {identity} device=cpu ! clikasink")
    assert_same_tensors(
        ours, play_traced(f"{downloaded} ! {identity} device=reference ! clikasink")
    )
    assert "cuda:63" in first_error(
        launch_traced(f"{video} ! clikadecode device=cuda:63 ! fakesink")
    )


@pytest.mark.parametrize(
    "follower",
    [
        "identity",
        "clikatrack ! clikaoverlay",
        "clikaoverlay ! video/x-raw,format=BGRx",
        "videoconvert ! video/x-raw,format=I420",
        "tee name=t ! queue ! fakesink t. ! queue ! videoflip video-direction=90r",
        "cudadownload ! video/x-raw",
    ],
)
def test_any_element_may_follow(play_traced, video, downloaded, tmp_path, follower):
    model = finder(tmp_path, [[40, 20, 120, 100, 0.9, 0]])
    for source, device in [(f"{video} ! clikadecode", "cuda"), (downloaded, "cpu")]:
        sink = f"videoconvert ! video/x-raw,format=RGB ! filesink location={tmp_path / device}"
        outcome = play_traced(f"{source} ! {model} device={device} ! {follower} ! {sink}")
        assert outcome.per_frame("uploaded") < SMALL
    frames = (tmp_path / "cuda").read_bytes()
    assert len(frames) == N_FRAMES * 2 * FRAME_BYTES and frames == (tmp_path / "cpu").read_bytes()


def test_a_frame_that_nobody_looks_at_stays(play_traced, video, tmp_path):
    model = finder(tmp_path, [[40, 20, 120, 100, 0.9, 0]])
    ours = play_traced(
        f"{video} ! clikadecode ! {model} device=cuda interval=2 ! clikatrack ! clikasink"
    )
    assert len(ours.lines) == N_FRAMES and ours.lines[-1]["objects"][0]["track"]
    assert ours.per_frame("uploaded") + ours.per_frame("downloaded") < SMALL


@pytest.mark.parametrize("between", ["queue", "clikatrack"])
@pytest.mark.parametrize("angle", [0, 0.6])
def test_regions(play_traced, video, downloaded, tmp_path, angle, between):
    rows = [[50, 60, 16, 9, 0.9, 0], [150, 110, 40, 31, 0.8, 0], [7, 7, 1, 1, 0.7, 0]]
    first = finder(tmp_path, rows, "task=oriented columns=cx,cy,w,h,score,class", extra=[angle])
    second = f"clikainfer model={identity_model(tmp_path, (2, 3, 6, 8))} {RAW} regions=person"
    ours, expected = (
        play_traced(
            f"{source} ! {first} device={device} ! {between} ! {second} device={device} ! clikasink"
        )
        for source, device in [(f"{video} ! clikadecode", "cuda"), (downloaded, "cpu")]
    )
    # A turned region is rounded to bytes.
    assert_same_tensors(ours, expected, 1.01 / 255 if angle else 1e-4)
    for totals in ours.totals.values():
        assert totals["bytes-uploaded"] + totals["bytes-downloaded"] < N_FRAMES * 4 * SMALL


def test_a_model_on_the_cpu_after_one_on_the_gpu(
    play_traced, video, downloaded, identity, tmp_path
):
    first = finder(tmp_path, [[40, 20, 120, 100, 0.9, 0]])
    ours, expected = (
        play_traced(
            f"{source} ! {first} device={device} ! {identity} regions=* device=cpu ! clikasink"
        )
        for source, device in [(f"{video} ! clikadecode", "cuda"), (downloaded, "cpu")]
    )
    assert_same_tensors(ours, expected)


def test_clips(play_traced, video, downloaded, tmp_path):
    model = f"clikainfer model={identity_model(tmp_path, (1, 3, 4, 6, 8))} {RAW}"
    ours = play_traced(f"{video} ! clikadecode ! {model} device=cuda ! clikasink")
    assert_same_tensors(ours, play_traced(f"{downloaded} ! {model} device=cpu ! clikasink"))


def test_a_turned_video_comes_upright(play_traced, tmp_path, identity):
    play_traced(f"{pattern('I420')} ! x264enc ! mp4mux ! filesink location={tmp_path}/turned.mp4")
    turn_video(tmp_path / "turned.mp4", 90)
    source = f"filesrc location={tmp_path}/turned.mp4"
    ours = play_traced(f"{source} ! clikadecode ! {identity} device=cuda ! clikasink")
    flipped = "qtdemux ! h264parse ! nvh264dec ! video/x-raw ! videoflip video-direction=90r"
    assert_same_tensors(
        ours, play_traced(f"{source} ! {flipped} ! {identity} device=cpu ! clikasink")
    )
    assert (ours.lines[0]["width"], ours.lines[0]["height"]) == (HEIGHT, WIDTH)
