"""Everyday jobs on real servers. `scripts/try-servers` installs them, and runs this.

Each module starts one server, and its functions named `job_...` run in order. An agent does a job
through /mcp, and the job then checks the result against the server itself.
"""

import sys
import traceback
from pathlib import Path

from benchmarks.servers import gitea, jupyter, kinto
from benchmarks.servers.rig import Rig


def main(programs, *chosen):
    results = []
    for module in (gitea, jupyter, kinto):
        name = module.__name__.rpartition(".")[2]
        if chosen and name not in chosen:
            continue
        with Rig(name, Path(programs)) as rig:
            module.start(rig)
            for job in [job for key, job in vars(module).items() if key.startswith("job_")]:
                try:
                    job(rig)
                    results.append(True)
                except Exception:
                    traceback.print_exc(file=sys.stdout)
                    results.append(False)
                words = job.__name__.removeprefix("job_").replace("_", " ")
                print("ok    " if results[-1] else "FAILED", f"{name}: {words}", flush=True)
    print(f"{sum(results)} of {len(results)} jobs worked.")
    return 0 if results and all(results) else 1


sys.exit(main(*sys.argv[1:]))
