"""Install the peers, a virtual environment each, and one copy of the model that they share."""

import argparse
import shutil
import subprocess
from pathlib import Path

from huggingface_hub import hf_hub_download

from evals.speed.peers import RECIPES
from signet_mcp.settings import DEFAULT_MODEL

TOKENIZERS = "tokenizers==0.23.3"  # Two of the peers allow 1.0, with which every store fails.
MODEL_FILES = (
    "onnx/model.onnx",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", required=True, help="3.12+, able to load SQLite extensions")
    arguments = parser.parse_args()
    for name, recipe in RECIPES.items():
        venv = arguments.folder / name
        subprocess.run([arguments.python, "-m", "venv", venv], check=True)
        pip = [venv / "bin" / "python", "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, recipe.requirement, TOKENIZERS], check=True)
    model = arguments.folder / "model"
    model.mkdir(exist_ok=True)
    for name in MODEL_FILES:
        shutil.copyfile(hf_hub_download(DEFAULT_MODEL, name), model / Path(name).name)


if __name__ == "__main__":
    main()
