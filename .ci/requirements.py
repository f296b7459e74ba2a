"""Print what the tests need, without torch. With `lowest`, pin each range of pyproject.toml to its lower end."""

import sys
import tomllib
from pathlib import Path

# On most machines torch is a download of several GB. The tests that need it skip without it.
LEFT_OUT = "incentive-abm", "torch", "stable-baselines3"

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for need in project["dependencies"] + extras["cluster"] + extras["dev"]:
    if not need.startswith(LEFT_OUT):
        print(need.replace(">=", "==") if sys.argv[1:] == ["lowest"] else need)
