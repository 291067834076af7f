"""nvidia_runtime.py FOLDER HANDLER RUNC_ARGUMENT...

Stands in for NVIDIA's container toolkit: it adds FOLDER/driver to the containers that would get the driver, and then
runs runc. The handler "nvidia" plays its runtime. The other plays its NRI plugin, while FOLDER/nri exists.
"""

import json
import os
import sys
from pathlib import Path

folder, handler, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]


def gets_the_driver(container):
    notes = container["annotations"]
    if notes["io.kubernetes.cri.container-type"] == "sandbox":
        return False
    if handler == "nvidia":
        return "NVIDIA_VISIBLE_DEVICES=all" in container["process"]["env"]
    return (
        (folder / "nri").exists()
        and notes["io.kubernetes.cri.sandbox-namespace"] == "gpu-operator"
        and notes.get("nvidia.cdi.k8s.io/pod") == "management.nvidia.com/gpu=all"
    )


if "create" in arguments:
    path = Path(arguments[arguments.index("--bundle") + 1]) / "config.json"
    container = json.loads(path.read_text())
    if gets_the_driver(container):
        mount = {"source": str(folder / "driver"), "destination": "/driver", "type": "bind", "options": ["bind", "ro"]}
        container["mounts"].append(mount)
        scenario = (folder / "scenario.txt").read_text()
        container["process"]["env"] += ["LD_LIBRARY_PATH=/driver", f"STANDIN_SCENARIO={scenario}"]
        path.write_text(json.dumps(container))
os.execvp("runc", ["runc", *arguments])
