"""A profile in plain sentences: who is missing, and what is wrong."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, fisher_exact

from fairage.data.ages import parse_age
from fairage.data.vocabulary import ATTRIBUTES, UNKNOWN
from fairage.profile.groups import GROUPINGS
from fairage.profile.measure import Profile
from fairage.profile.quality import FAULTS, LOST
from fairage.profile.skew import cross_table
from fairage.profile.skin_tone import DARK_BELOW_DEGREES, LIGHT_ABOVE_DEGREES

NOTABLE_DISTANCE, NOTABLE_DEPENDENCE, NOTABLE_SHARE = 0.05, 0.1, 0.02
BY_CHANCE_BELOW = 0.001  # strict, since many groups are searched for a difference
OLD_FROM_AGE, THIN_BELOW_FACES, MOST_NAMED = 60, 20, 4


def findings(profile: Profile) -> dict[str, list[str]]:
    """Sentences under their headings. A heading with nothing to say is left out."""
    sections = {
        "Limits broken": profile.broken_limits,
        "What was read": [*_read(profile), *_label_origins(profile)],
        "Who is missing": [
            *_skews(profile),
            *_dependences(profile),
            *_thin_cells(profile),
            *_skin(profile),
        ],
        "What is wrong": [*_copies(profile), *_leaks(profile), *_faults(profile)],
    }
    return {heading: sentences for heading, sentences in sections.items() if sentences}


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1 %"
    return f"{100 * share:.{0 if share >= 0.095 or share == 0 else 1}f} %"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def reason_counts(rejected: pd.DataFrame) -> pd.Series:
    """Reasons that differ only in a value that they quote count as one."""
    return (
        rejected["reason"]
        .map(lambda r: re.sub(r"'.*'|\d+x\d+|\(\d+ bytes.*", "…", r))
        .value_counts()
    )


def _who(attribute: str, group: str) -> str:
    return f"faces aged {group}" if attribute == "age_band" else f"{group} faces"


def _title(attribute: str) -> str:
    return attribute.removesuffix("_band")


def _read(profile: Profile) -> Iterator[str]:
    sentence = f"{counted(len(profile.faces), 'face')} can be used."
    if len(profile.rejected):
        reasons = reason_counts(profile.rejected)
        lead = (
            "The reason" if len(reasons) == 1 else f"The most common reason ({reasons.iloc[0]:,})"
        )
        aside = counted(len(profile.rejected), "file was", "files were")
        sentence += f" {aside} set aside. {lead}: {reasons.index[0]}."
    yield sentence


def _label_origins(profile: Profile) -> Iterator[str]:
    for names, faces in profile.faces["model_labelled"].value_counts().items():
        if names:
            yield (
                f"{counted(faces, 'face is', 'faces are')} model-labelled for "
                f"{_listed(names.split(), 'and')}. Those shares are corrected for the model's "
                "known confusion; counts and intersections are not."
            )
    for attribute in ATTRIBUTES:
        if blank := (profile.faces[attribute] == UNKNOWN).sum():
            yield (
                f"The {_title(attribute)} of {counted(blank, 'face')} is blank. "
                "A blank is left out of the shares, and of training."
            )


def _skews(profile: Profile) -> Iterator[str]:
    for attribute in ATTRIBUTES:
        rows = profile.groups[profile.groups["by"] == attribute].set_index(attribute)
        name = _title(attribute).capitalize()
        if profile.skew.set_index("by").loc[attribute, "distance"] < NOTABLE_DISTANCE:
            yield f"{name} is close to its target."
            continue
        gaps = rows["share"] - rows["target_share"]
        over, under = (
            f"{_who(attribute, group)} are {percent(rows.loc[group, 'share'])} "
            f"({_uncertainty(rows.loc[group])}target {percent(rows.loc[group, 'target_share'])})"
            for group in (gaps.idxmax(), gaps.idxmin())
        )
        empty = rows.index[(rows["faces"] == 0) & (rows["target_share"] > 0)]
        none = (
            f" There are no {_listed([_who(attribute, g) for g in empty], 'or')}."
            if len(empty)
            else ""
        )
        yield f"{name} is skewed: {over}, and {under}.{none}"


def _uncertainty(group: pd.Series) -> str:
    return "" if pd.isna(group["low"]) else f"{percent(group['low'])} to {percent(group['high'])}; "


def _dependences(profile: Profile) -> Iterator[str]:
    for by, strength in profile.skew.set_index("by")["dependence"].dropna().items():
        first, second = GROUPINGS[by]
        counts = cross_table(profile.groups[profile.groups["by"] == by], [first, second])
        if strength < NOTABLE_DEPENDENCE or chi2_contingency(counts).pvalue > BY_CHANCE_BELOW:
            continue
        overall = counts.sum(axis=1) / counts.sum().sum()
        expected = np.outer(overall, counts.sum())
        group, other = ((counts - expected) / expected**0.5).stack().idxmax()
        examples = {_who(second, other): counts[other]}
        if by == "race_age_band":  # the dependence from which a model learns that old is white
            old = [band for band in counts if parse_age(band).youngest >= OLD_FROM_AGE]
            if old:
                start = parse_age(old[0]).youngest
                examples = {f"faces aged {start} or more": counts[old].sum(axis=1), **examples}
        clauses = []
        for among, column in examples.items():
            shares = column / column.sum()
            most = group if among == _who(second, other) else (shares - overall).idxmax()
            clauses.append(
                f"{_who(first, most)} are {percent(overall[most])} of all, "
                f"but {percent(shares[most])} of {among}"
            )
        yield f"{_title(first).capitalize()} depends on {_title(second)}: {'; '.join(clauses)}."


def _thin_cells(profile: Profile) -> Iterator[str]:
    cells = profile.groups[profile.groups["by"] == "race_gender_age_band"].query("target_share > 0")
    thin = cells[cells["faces"] < THIN_BELOW_FACES].sort_values("faces", kind="stable")
    if len(thin):
        names = [f"{c.race} {c.gender} {c.age_band} ({c.faces})" for c in thin.itertuples()]
        yield (
            f"{len(thin)} of the {len(cells)} cells of race, gender and age have under "
            f"{THIN_BELOW_FACES} faces, and {(thin['faces'] == 0).sum() or 'none'} of those are "
            f"empty. The thinnest: {_listed(names, 'and')}."
        )


def _skin(profile: Profile) -> Iterator[str]:
    tones = profile.faces["skin_tone"].dropna()
    if len(tones):
        light, dark = (tones > LIGHT_ABOVE_DEGREES).mean(), (tones < DARK_BELOW_DEGREES).mean()
        yield (
            f"As photographed, {percent(light)} of the faces in colour have a light skin tone, "
            f"and {percent(dark)} a dark one."
        )


def _copies(profile: Profile) -> Iterator[str]:
    exact = profile.copies[profile.copies["exact"]]
    kinds = (
        ("Byte-identical files", exact, "sha256", "exact_conflict"),
        ("Near copies, identical files included", profile.copies, "copy_group", "conflict"),
    )
    for kind, files, by, conflict in kinds:
        if len(files):
            yield (
                f"{kind}: {len(files):,} in {counted(files[by].nunique(), 'group')}. The labels "
                f"disagree in {counted(files.loc[files[conflict], by].nunique(), 'group')}."
            )
    if profile.copies.empty:
        yield "No image is a copy of another."


def _leaks(profile: Profile) -> Iterator[str]:
    faces, leaks = profile.faces, profile.leaks
    if given := leaks.loc[leaks["across_given_split"], "person"].nunique():
        yield (
            f"The source's own split leaks: {counted(given, 'person is', 'people are')} on two "
            "sides of it, counting copies. fairage's split holds them out."
        )
    if ours := leaks.loc[leaks["across_split"], "person"].nunique():
        yield (
            f"fairage's split leaks: {counted(ours, 'person is', 'people are')} on two sides, as "
            "images never move once placed. Delete manifest.parquet to draw the split anew."
        )
    if faces.attrs["find_people"] or (faces["given_person"] != "").all():
        yield f"The faces show about {counted(faces['person'].nunique(), 'person', 'people')}."
    else:
        yield (
            "Not measured: whether different photos show one person, who could then be on both "
            "sides of the split. Give person ids, or turn on find_people (--find-people)."
        )


def _faults(profile: Profile) -> Iterator[str]:
    table = profile.quality.assign(tried=profile.quality["faces"] + profile.quality["lost"])
    everyone = table.iloc[0]
    for fault, words in {LOST: "lost to face detection", **FAULTS}.items():
        size = "tried" if fault == LOST else "faces"
        total = round(everyone[fault] * everyone[size])
        groups = table[1:].dropna(subset=fault).sort_values(fault, ascending=False)
        worst = ""
        for _, group in groups[
            groups[fault] >= max(1.5 * everyone[fault], NOTABLE_SHARE)
        ].iterrows():
            own = round(group[fault] * group[size])
            rest = everyone[size] - group[size]
            cases = [[own, group[size] - own], [total - own, rest - (total - own)]]
            if fisher_exact(cases, "greater").pvalue < BY_CHANCE_BELOW:
                worst = f", and {percent(group[fault])} of {_who(group['by'], group['group'])}"
                break
        if worst or everyone[fault] >= NOTABLE_SHARE or (total and fault in (LOST, "doubtful")):
            amount = f"{counted(total, 'image is', 'images are')} {words}"
            yield f"{amount}: {percent(everyone[fault])} of all{worst}."


def _listed(names: list[str], last_joint: str) -> str:
    shown = names[:MOST_NAMED]
    return f"{', '.join(shown[:-1])} {last_joint} {shown[-1]}" if len(shown) > 1 else shown[0]
