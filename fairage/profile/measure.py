"""Measure a dataset, in one pass over its faces."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from tqdm import tqdm

from fairage.core.pixels import Pixels
from fairage.profile.clusters import SAMPLE_FACES, appearance, rare_clusters
from fairage.profile.correction import with_corrected_shares
from fairage.profile.duplicates import copies_table, leaks_table
from fairage.profile.groups import band_names, group_table, target_shares, with_shortfalls
from fairage.profile.quality import face_quality, quality_table
from fairage.profile.settings import ProfileSettings
from fairage.profile.skew import broken_limits, skew_table

SAMPLE_SIDE, SHOWN_FACES = 64, 12


@dataclass(frozen=True, kw_only=True)
class Profile:
    faces: pd.DataFrame  # the manifest, in shared age bands, with each face's quality and cluster
    rejected: pd.DataFrame
    groups: pd.DataFrame
    skew: pd.DataFrame
    quality: pd.DataFrame
    copies: pd.DataFrame
    leaks: pd.DataFrame
    clusters: pd.DataFrame  # `cluster`, `share`, and `sampled_faces`
    cluster_faces: list[Pixels]  # the most typical few of each
    broken_limits: list[str]
    settings: ProfileSettings


def measure(
    manifest: pd.DataFrame,
    rejected: pd.DataFrame,
    batches: Iterable[Pixels],
    settings: ProfileSettings,
) -> Profile:
    """`batches` holds the manifest's faces, in order."""
    bands = band_names(manifest)
    faces, rejected = (t.replace({"age_band": bands}) for t in (manifest, rejected))
    groups = group_table(faces, target_shares(faces, bands, settings))

    # One face a person, or a much photographed person would pass for a group.
    sampled = (
        faces.sort_values("sha256").drop_duplicates("person").index[:SAMPLE_FACES].sort_values()
    )
    measures, sample = _one_pass(batches, faces.index.isin(sampled))
    groups = with_shortfalls(with_corrected_shares(groups, manifest.join(measures), bands))
    skew = skew_table(groups)
    small = faces["face_pixels"] < manifest.attrs["settings"]["size"]
    faces = faces.join(measures).assign(small=small, cluster=pd.Series(dtype="Int64"))
    clusters = rare_clusters(appearance(sample), faces.loc[sampled])
    for number, cluster in enumerate(clusters, start=1):
        faces.loc[sampled[cluster.rows], "cluster"] = number
    faces.attrs = manifest.attrs
    summaries = [(n, c.share, len(c.rows)) for n, c in enumerate(clusters, start=1)]
    return Profile(
        faces=faces,
        rejected=rejected,
        groups=groups,
        skew=skew,
        quality=quality_table(faces, rejected, groups),
        copies=copies_table(manifest),
        leaks=leaks_table(manifest),
        clusters=pd.DataFrame(summaries, columns=["cluster", "share", "sampled_faces"]),
        cluster_faces=[sample[cluster.rows[:SHOWN_FACES]] for cluster in clusters],
        broken_limits=broken_limits(skew, settings),
        settings=settings,
    )


def _one_pass(batches: Iterable[Pixels], sampled: np.ndarray) -> tuple[pd.DataFrame, Pixels]:
    """Every face's quality, and the pixels of the sampled ones."""
    measures, sample, start = [], [], 0
    with tqdm(desc="profile", total=len(sampled), unit="face", delay=1) as bar:
        for pixels in batches:
            measures.append(face_quality(pixels))
            for face in pixels[sampled[start : start + len(pixels)]]:
                sample.append(cv2.resize(face, (SAMPLE_SIDE,) * 2, interpolation=cv2.INTER_AREA))
            start += len(pixels)
            bar.update(len(pixels))
    return pd.concat(measures, ignore_index=True), np.stack(sample)
