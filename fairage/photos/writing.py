"""Pictures and videos that say in their metadata that they are synthetic, and nothing else."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fairage.core.storage import atomic
from fairage.photos.ager import Portrait
from fairage.photos.animation import FRAMES_A_SECOND, frames

NOTICE = "Synthetic: the faces were aged by fairage, a generative model."
VIDEO_SIDE, GIF_SIDE = 960, 400
GIF_EVERY = 2  # frames
# IPTC's term, which photo tools read.
_SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
    'rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    f'Iptc4xmpExt:DigitalSourceType="{_SOURCE_TYPE}"/></rdf:RDF></x:xmpmeta>'
)


def save_picture(
    path: str | Path, picture: Image.Image, colour_profile: bytes | None = None
) -> None:
    """As PNG."""
    marks = PngInfo()
    marks.add_text("Software", "fairage")
    marks.add_text("Description", NOTICE)
    marks.add_itxt("XML:com.adobe.xmp", _XMP)
    with atomic(Path(path)) as scratch:
        picture.save(scratch, "PNG", pnginfo=marks, icc_profile=colour_profile, compress_level=1)


def save_animation(path: str | Path, portrait: Portrait) -> None:
    """As GIF if the name ends so, and otherwise as MP4."""
    with atomic(Path(path)) as scratch:
        if scratch.suffix.lower() == ".gif":
            _save_gif(scratch, frames(portrait, GIF_SIDE, GIF_EVERY))
        else:
            _save_mp4(scratch, frames(portrait, VIDEO_SIDE))


def _save_gif(path: Path, pictures: Iterable[Image.Image]) -> None:
    """All frames share one palette, or the background would flicker."""
    first, *rest = pictures
    samples = (first, rest[len(rest) // 2], rest[-1])
    sheet = Image.new("RGB", (first.width, first.height * len(samples)))
    for row, sample in enumerate(samples):
        sheet.paste(sample, (0, row * first.height))
    palette = sheet.quantize()
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in (first, *rest))
    milliseconds = 1000 * GIF_EVERY // FRAMES_A_SECOND
    first.save(
        path, save_all=True, append_images=rest, duration=milliseconds, loop=0, comment=NOTICE
    )


def _save_mp4(path: Path, pictures: Iterable[Image.Image]) -> None:
    import av  # slow to import, and most runs make no video

    first = next(pictures := iter(pictures))
    with av.open(path, "w", "mp4", options={"movflags": "faststart"}) as video:
        video.metadata["comment"] = NOTICE
        # Threads would change the bytes, and so would the macroblock tree: it reads stale memory.
        options = {"crf": "18", "preset": "veryfast", "threads": "1", "x264-params": "mbtree=0"}
        stream = video.add_stream("libx264", FRAMES_A_SECOND, options)
        stream.cctx.width, stream.cctx.height = first.size
        stream.cctx.pix_fmt = "yuv420p"
        for picture in chain([first], pictures):
            video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())
