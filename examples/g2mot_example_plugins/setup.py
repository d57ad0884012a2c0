from setuptools import setup

NAME = "g2mot_example_plugins"

setup(
    name=NAME,
    version="0.1.0",
    description="A motion model, an embedder and an associator for g2mot_ros, from a package of their own",
    license="Apache-2.0",
    packages=[NAME],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    install_requires=["numpy", "scipy"],
    # Declare these here: colcon does not read them from a [project] table in pyproject.toml.
    entry_points={
        "g2mot.motion_models": [f"alpha_beta = {NAME}.alpha_beta:AlphaBeta"],
        "g2mot.embedders": [f"mean_colour = {NAME}.mean_colour:MeanColour"],
        "g2mot.associators": [f"nearest = {NAME}.nearest:Nearest"],
    },
)
