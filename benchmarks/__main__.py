"""Every timing, each in a process of its own: python -m benchmarks [UTKFACE_ARCHIVE]."""

import subprocess
import sys

if __name__ == "__main__":
    runs = [
        [name]
        for name in ("commands", "pipeline", "intervals", "attributes", "official", "training")
    ]
    runs += [["precision", *sys.argv[1:]]]
    for archive in sys.argv[1:]:
        runs += [["ingest", archive], ["pipeline", "cpu", archive]]
    commands = [[sys.executable, "-m", f"benchmarks.{name}", *rest] for name, *rest in runs]
    failed = [command[2] for command in commands if subprocess.run(command).returncode]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
