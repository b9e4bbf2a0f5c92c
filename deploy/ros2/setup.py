from pathlib import Path

from setuptools import setup

setup(
    name="farfield_ros",
    version="0.1.0",
    packages=["farfield_ros"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/farfield_ros"]),
        ("share/farfield_ros", ["package.xml"]),
        ("share/farfield_ros/launch", ["launch/farfield.launch.xml"]),
        ("share/farfield_ros/config", [str(path) for path in Path("config").iterdir()]),
    ],
    entry_points={"console_scripts": ["node = farfield_ros.node:main"]},
)
