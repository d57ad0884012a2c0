"""The `world_node` executable."""

import sys

from g2mot_ros.node.main import serve


def main() -> int:
    return serve("world_node")


if __name__ == "__main__":
    sys.exit(main())
