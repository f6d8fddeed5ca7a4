"""Stage: the generator's mapping network, which completes it."""

from tasks import paths
from tasks.pinned import PinnedFile, mapping_settings
from tasks.stage import run


def main() -> None:
    settings = mapping_settings() or PinnedFile(file=paths.frozen("synthesis"))
    if isinstance(settings, PinnedFile):
        settings.install("generator")
    else:
        from tasks.make_mapping import make_mapping  # slow to import

        make_mapping(settings)


if __name__ == "__main__":
    run(main)
