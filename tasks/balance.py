"""Stage: add synthetic faces to the thin cells of the training split."""

from fairage.balance.top_up import TopUpSettings, top_up
from fairage.core.parquet import write_table
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator
from fairage.models.weights import load_model
from tasks import paths
from tasks.stage import in_preset, run, setting


def main() -> None:
    balanced, cells = top_up(
        Faces.load(paths.store("real")),
        load_model(paths.frozen("generator"), Generator),
        load_model(paths.frozen("teacher"), Classifier),
        setting(in_preset("balance"), TopUpSettings),
    )
    balanced.save(paths.store("balanced"))
    write_table(paths.BALANCE, cells)
    print(f"{cells['synthetic'].sum():,} synthetic faces added; {cells['short'].sum():,} short")


if __name__ == "__main__":
    run(main)
