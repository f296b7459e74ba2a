"""Write the example campaign that ships with the package: `python -m benchmarks.studies.example`."""

from pathlib import Path

import pandas as pd

from benchmarks.studies.towns import Plan, Town

FOLDER = Path(__file__).parents[2] / "scenarios" / "commuters"


def main() -> None:
    town = Town(Plan(), seed=2).pilot()
    log = town.log().rename(columns={"step": "week"})
    log["week"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(7 * (log["week"] - 1), "D")
    for name, table in {"log": log, "edges": town.edges(), "people": town.users()}.items():
        table.to_csv(FOLDER / f"{name}.csv", index=False, float_format="%g", lineterminator="\n")


if __name__ == "__main__":
    main()
