"""Packaging for dvae. The versions it is tested with are in constraints.txt."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="dvae",
    version="0.1.0",
    description="Readable preference rules from unlabelled images and a few choices",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["dvae*", "experiments*"]),
    package_data={"": ["py.typed", "*.lp", "templates/*", "static/*"]},
    install_requires=[
        "absl-py>=2.1",
        "charset-normalizer>=3.3",
        "clingo>=5.8",
        "defusedxml>=0.7",
        "filelock>=3.13",
        "flask>=3.1",
        "flax>=0.12",
        "jax>=0.10",
        "jaxtyping>=0.3",
        "jinja2>=3.1",
        "matplotlib>=3.9",
        "numpy>=2.0",
        "openpyxl>=3.1",
        "optax>=0.2.6",
        "orbax-checkpoint>=0.12",
        "pillow>=11",
        "platformdirs>=4",
        "scikit-learn>=1.6",
        "scipy>=1.13",
        "tensorboardX>=2.6",
        "tensorflow-datasets>=4.9.9",
        "threadpoolctl>=3.5",
        "tqdm>=4.66",
        "waitress>=3.0.1",
    ],
    extras_require={
        "backbone": ["torch>=2.4", "transformers>=4.56"],
        "benchmark": ["torch>=2.4"],
        "slurm": ["submitit>=1.5"],
        "test": [
            "hypothesis",
            "import-linter",
            "mypy",
            "pandas",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
    },
    entry_points={"console_scripts": ["dvae = experiments.__main__:main"]},
)
