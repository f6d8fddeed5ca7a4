"""Stage: the generator's synthesis network and the inversion encoder."""

from tasks.pinned import pinned_autoencoder
from tasks.stage import run


def main() -> None:
    if pinned := pinned_autoencoder():
        pinned.synthesis_file.install("synthesis")
        pinned.encoder_file.install("encoder")
    else:
        from tasks.make_autoencoder import make_autoencoder  # slow to import

        make_autoencoder()


if __name__ == "__main__":
    run(main)
