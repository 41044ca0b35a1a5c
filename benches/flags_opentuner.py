"""Tunes one program's GCC flags with OpenTuner, and prints the winner.

    python benches/flags_opentuner.py PROGRAM START

The space is an -O level, and each of GCC's optimizers on, off or at its default. OpenTuner starts
from the baseline, builds on every core, and is spared the options that would only waste its trials.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import opentuner
from flag_programs import PROGRAMS, STARTS, Program

SPARED = re.compile(
    "math|finite|signed-zeros|signaling|cx-|single-precision|short-|pack-struct|reg-struct|"
    "live-patching|data-races|branch-probabilities|optimization-record|opt-info"
)


def optimizers() -> list[str]:
    """The options that GCC takes without a word, both on and off."""
    listed = subprocess.check_output(["gcc", "--help=optimizers"], text=True)

    def is_taken(flag: str) -> bool:
        command = ["gcc", "-O3", flag, "-S", "-xc", "-o", os.devnull, os.devnull]
        done = subprocess.run(command, capture_output=True, check=False)
        return done.returncode == 0 and not done.stderr

    names = re.findall(r"^  -f([a-z0-9-]+) ", listed, re.MULTILINE)
    return [
        n for n in names if not SPARED.search(n) and is_taken(f"-f{n}") and is_taken(f"-fno-{n}")
    ]


class Flags(opentuner.MeasurementInterface):  # type: ignore[misc]
    def __init__(self, args: Any, program: Program, start: str, scratch: Path) -> None:
        super().__init__(args)
        self.program, self.scratch = program, scratch
        self.fixed = start.split()[1:]
        self.names = optimizers()
        program.build(start, scratch / "baseline")
        self.baseline_s, self.output = program.run(scratch / "baseline")

    def manipulator(self) -> Any:
        space = opentuner.ConfigurationManipulator()
        space.add_parameter(opentuner.IntegerParameter("-O", 0, 3))
        for name in self.names:
            space.add_parameter(opentuner.EnumParameter(name, ["on", "off", "default"]))
        return space

    def seed_configurations(self) -> list[dict[str, Any]]:
        return [{"-O": 3} | dict.fromkeys(self.names, "default")]

    def flags(self, config: dict[str, Any]) -> str:
        prefix = {"on": "-f", "off": "-fno-"}
        chosen = [prefix[config[name]] + name for name in self.names if config[name] in prefix]
        return " ".join([f"-O{config['-O']}", *chosen, *self.fixed])

    def compile(self, config: dict[str, Any], number: int) -> bool:
        return self.program.build(self.flags(config), self.scratch / str(number))

    def run_precompiled(self, _: Any, __: Any, ___: Any, is_built: bool, number: int) -> Any:
        if is_built:
            try:
                limit = 4 * self.baseline_s + 0.5
                seconds, output = self.program.run(self.scratch / str(number), limit)
                if output == self.output:
                    return opentuner.Result(time=seconds)
            except subprocess.SubprocessError:
                pass
        return opentuner.Result(state="ERROR", time=float("inf"))

    def save_final_config(self, config: Any) -> None:
        print(self.flags(config.data))


def main() -> None:
    program = next(program for program in PROGRAMS if program.name == sys.argv[1])
    options = f"--no-dups --parallel-compile --parallelism {os.cpu_count()}"
    args = opentuner.default_argparser().parse_args(
        f"{options} --stop-after {program.seconds}".split()
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Flags.main(args, program, STARTS[sys.argv[2]], Path(scratch))


if __name__ == "__main__":
    main()
