"""The tidy table of groups: each one's faces, its share, its target, and what it lacks."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BANDS, GENDERS
from fairage.data.ages import age_band_of, parse_age, shared_bands
from fairage.data.labels import label_key
from fairage.data.vocabulary import ATTRIBUTES, SYNONYMS, UNKNOWN, VOCABULARIES, shared_vocabulary
from fairage.profile.counts import cell_counts
from fairage.profile.settings import ProfileSettings

GROUPINGS = {"_".join(by): list(by) for n in (1, 2, 3) for by in combinations(ATTRIBUTES, n)}

Shares = dict[str, pd.Series]  # per attribute, a share per group, in the order shown


def band_names(manifest: pd.DataFrame) -> dict[str, str]:
    """From each age band to the one that the profile counts it in."""
    guessed = AGE_BANDS if is_guessed(manifest, "age_band").any() else ()
    return shared_bands({*manifest["age_band"].unique(), *guessed} - {UNKNOWN})


def is_guessed(manifest: pd.DataFrame, attribute: str) -> pd.Series:
    return manifest["model_labelled"].str.contains(attribute.removesuffix("_band"))


def target_shares(
    faces: pd.DataFrame, bands: Mapping[str, str], settings: ProfileSettings
) -> Shares:
    """Lists every group: those in the data, in the target, and the usual ones that are absent."""
    races = set(faces["race"].unique()) - {UNKNOWN}
    own_words = races - {race for vocabulary in VOCABULARIES for race in vocabulary}
    # Where users have words of their own, a usual one that they never use is not a gap.
    usual_races = [r for r in shared_vocabulary(races) if r in races or not own_words]
    usual = {"race": usual_races, "gender": GENDERS, "age_band": dict.fromkeys(bands.values())}
    shares = {}
    for attribute in ATTRIBUTES:
        present = set(faces[attribute].unique()) - {UNKNOWN}
        levels = [*usual[attribute], *sorted(present - set(usual[attribute]))]
        weights = pd.Series(1.0, levels)
        if given := settings.target.get(attribute):  # type: ignore[call-overload]
            named = pd.Series(given).groupby(lambda w, a=attribute: _group(a, w, bands)).sum()
            if missing := sorted(present - set(named.index)):
                raise FairageError(
                    f"The target gives no share for the {attribute} {', '.join(missing)}. "
                    "Give every group one; 0 is allowed."
                )
            weights = named.reindex([*levels, *named.index.difference(levels)], fill_value=0)
        shares[attribute] = weights / weights.sum()
    return shares


def _group(attribute: str, word: str, bands: Mapping[str, str]) -> str:
    if attribute != "age_band":
        return SYNONYMS[attribute].get(label_key(word), label_key(word))
    try:
        band = age_band_of(parse_age(word))
    except ValueError as error:
        raise FairageError(f"In the target, {error}.") from error
    return bands.get(band, band)


def group_table(faces: pd.DataFrame, target: Shares) -> pd.DataFrame:
    """A row per grouping (`by`) and group. Faces with a blank label are in none of its groups."""
    parts = [_groups(faces, by, target).assign(by=name) for name, by in GROUPINGS.items()]
    table = pd.concat(parts, ignore_index=True)
    return table[["by", *ATTRIBUTES, "faces", "share", "target_share"]]


def _groups(faces: pd.DataFrame, by: Sequence[str], target: Shares) -> pd.DataFrame:
    groups = cell_counts(faces, {name: list(target[name].index) for name in by})
    groups["share"] = groups["faces"] / groups["faces"].sum()
    groups["target_share"] = np.prod([groups[name].map(target[name]) for name in by], axis=0)
    return groups


def with_shortfalls(groups: pd.DataFrame) -> pd.DataFrame:
    """Adds `lacking`, the faces that a group is short of its target share of today's total,
    and `to_add`, the faces that it needs if the target is to be met with none removed.
    """
    total = groups.groupby("by")["faces"].transform("sum")
    have = (groups["share"] * total).fillna(0)
    fills = (have / groups["target_share"]).where(groups["target_share"] > 0)
    full_size = fills.groupby(groups["by"]).transform("max")

    def short_of(size: pd.Series) -> pd.Series:
        return np.ceil((size * groups["target_share"] - have).round(6)).clip(lower=0).astype(int)

    return groups.assign(lacking=short_of(total), to_add=short_of(full_size))
