"""The words for race and gender, and the one mapping between the race vocabularies."""

from collections.abc import Iterable

from fairage.core.labels import GENDERS, RACES

ATTRIBUTES = ("race", "gender", "age_band")
UNKNOWN = "unknown"
BLANKS = frozenset({"", "na", "n a", "#n a", "nan", "none", "null", "?", UNKNOWN})

# Each step leads from a finer vocabulary to the next coarser. No step leads back.
TO_COARSER = {
    "east asian": "asian",
    "southeast asian": "asian",
    "middle eastern": "other",
    "latino hispanic": "other",
}
_SHARED = ("white", "black")
VOCABULARIES = (  # coarsest first: UTKFace's, DeepFace's, FairFace's
    RACES,
    (*_SHARED, "asian", "indian", "middle eastern", "latino hispanic"),
    (*_SHARED, "east asian", "southeast asian", "indian", "middle eastern", "latino hispanic"),
)
# Other spellings, as `plain` leaves them.
SYNONYMS = {
    "race": {
        "caucasian": "white",
        "african american": "black",
        "black or african american": "black",
        "others": "other",
        "south east asian": "southeast asian",
        **dict.fromkeys(
            ("latino", "latina", "hispanic", "hispanic latino", "hispanic or latino"),
            "latino hispanic",
        ),
    },
    "gender": {
        **dict.fromkeys(("m", "man", "men", "boy"), GENDERS[0]),
        **dict.fromkeys(("f", "w", "woman", "women", "girl"), GENDERS[1]),
    },
    "split": {
        "training": "train",
        **dict.fromkeys(("val", "valid", "dev"), "validation"),
        "testing": "test",
    },
}


def shared_vocabulary(races: Iterable[str]) -> tuple[str, ...]:
    """The vocabulary that keeps the most of these labels apart, without refining any."""
    known = set(races) & {race for vocabulary in VOCABULARIES for race in vocabulary}
    usable = [v for v in VOCABULARIES if all(in_vocabulary(race, v) in v for race in known)]
    return max(usable, key=lambda vocabulary: len(known.intersection(vocabulary)))


def in_vocabulary(race: str, vocabulary: tuple[str, ...]) -> str:
    """A label that no vocabulary has is the user's own, and stays as it is."""
    return race if race in vocabulary else TO_COARSER.get(race, race)
