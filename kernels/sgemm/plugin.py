"""Walks the space of sgemm.toml: every shape, work-group and implementation."""

import json
import sys

start = json.loads(sys.stdin.readline())
shapes = [dataset["inputs"] for dataset in start["datasets"]]
for lws_x in range(4, 29, 4):
    bound = 128 // lws_x
    for lws_y in range(4, bound, 4) if bound >= 8 else [4]:
        for gemm_type in start["parameters"]["GEMM_TYPE"]:
            choice = {"LWS_X": lws_x, "LWS_Y": lws_y, "GEMM_TYPE": gemm_type}
            # All the shapes in one answer, so that they share a build.
            print(json.dumps({"keys": [shape | choice for shape in shapes]}), flush=True)
            if not sys.stdin.readline():
                sys.exit()
print(json.dumps({"finish": True}))
