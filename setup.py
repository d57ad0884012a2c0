from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "g2mot_ros"
LINES = Path(__file__).resolve().with_name("requirements.txt").read_text().splitlines()
REQUIREMENTS = [line for line in LINES if not line.startswith("#")]
ELSEWHERE = "sys_platform != 'linux' or platform_machine != 'x86_64'"

setup(
    name=NAME,
    version="0.1.0",
    description="Multi-object tracking for ROS 2: any kind of object, at any frame rate, untuned",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "presets/*.yaml", "embedders/weights/*"],
        "": ["*.css", "*.html", "*.onnx", "*.msg"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[*REQUIREMENTS, "opencv-python-headless>=4.5"],
    extras_require={
        "cpu": [f"onnxruntime>=1.19; {ELSEWHERE}"],
        "cluster": ["distributed>=2024.1"],
        "eval": ["matplotlib>=3.7", "optuna>=4", "scikit-learn>=1.4", "trackeval>=1.3"],
        # tokenizers 1 has another interface, and transformers cannot be installed beside it.
        "grounding": ["huggingface-hub>=0.23", "pillow>=9", "tokenizers>=0.19,<1"],
        "train": ["onnx>=1.16", "torch>=2.4", "transformers>=4.57"],
        "test": ["hypothesis", "onnx>=1.16", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "g2mot = g2mot_ros.cli.main:main",
            "tracker_node = g2mot_ros.node.main:main",
            "world_node = g2mot_ros.node.world_main:main",
        ],
        "g2mot.motion_models": [
            "adaptive = g2mot_ros.motion.adaptive:Adaptive",
            "kalman = g2mot_ros.motion.kalman:Kalman",
            "kalman_pp = g2mot_ros.motion.kalman_pp:KalmanPlusPlus",
        ],
        "g2mot.associators": [
            "byte = g2mot_ros.associators.byte:Byte",
            "cascade = g2mot_ros.associators.cascade:Cascade",
            "iou = g2mot_ros.associators.iou:Iou",
            "kam = g2mot_ros.associators.kam:Kam",
            "likelihood = g2mot_ros.associators.likelihood:Likelihood",
            "observation = g2mot_ros.associators.observation:ObservationCentric",
            "odesa = g2mot_ros.associators.odesa:Odesa",
        ],
        "g2mot.embedders": [
            "histogram = g2mot_ros.embedders.histogram:Histogram",
            "odesa = g2mot_ros.embedders.odesa:Odesa",
            "onnx = g2mot_ros.embedders.onnx:Onnx",
        ],
        "g2mot.detectors": [
            "detr = g2mot_ros.detectors.detr:Detr",
            "grounding_dino = g2mot_ros.detectors.grounding_dino:GroundingDino",
            "yolo = g2mot_ros.detectors.yolo:Yolo",
        ],
    },
)
