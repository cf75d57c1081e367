"""NFTBench seed directories, and the task bank beside them."""

from evalsift.ingestion.reader import Output, Reader, Unit
from evalsift.ingestion.readers.nftbench.bank import read_bank
from evalsift.ingestion.readers.nftbench.discovery import find


def read(unit: Unit, out: Output) -> None:
    from evalsift.ingestion.readers.nftbench.episode import add_unstarted, read_episode
    from evalsift.ingestion.readers.nftbench.seed import Seed

    kind, episodes = unit.context
    if kind == "bank":
        for task in read_bank(unit.path, out.add):
            out.add(task)
        return
    seed = Seed(unit.run_path or unit.path, [name for name, *_ in episodes], out)
    trials = [read_episode(out, seed, *episode) for episode in episodes]
    if unit.path == seed.path:
        trials += [add_unstarted(out, seed, name) for name in sorted(seed.planned - {trial.task for trial in trials})]
    out.add(seed.run(trials))


READER = Reader("nftbench", "a seed directory, whose run.json has a `tier`", find, read, priority=25, version=3)
