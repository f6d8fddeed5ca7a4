"""Stage: profile the dataset, and stop the run if it is more skewed than the limits allow."""

from fairage.core.errors import FairageError
from fairage.core.parquet import read_table
from fairage.core.storage import write_json
from fairage.data.crops import in_own_crop
from fairage.data.faces import stored_pixels
from fairage.page.render import PAGE
from fairage.profile.measure import measure
from fairage.profile.settings import ProfileSettings
from fairage.profile.write import write_profile
from tasks import paths
from tasks.stage import optional_section, run


def main() -> None:
    manifest = read_table(paths.MANIFEST)
    profile = measure(
        manifest,
        read_table(paths.REJECTED.with_suffix(".parquet")),
        (in_own_crop(part, manifest.attrs["frame"]) for part in stored_pixels(paths.store("real"))),
        optional_section("profile", ProfileSettings) or ProfileSettings(),
    )
    write_profile(profile, paths.PROFILE)
    if profile.broken_limits:
        complaint = f"The data is too skewed. {paths.PROFILE / PAGE} shows how."
        raise FairageError("\n  ".join([complaint, *profile.broken_limits]))
    write_json(paths.WITHIN_LIMITS, {})  # always the same; every training stage waits for it


if __name__ == "__main__":
    run(main)
