"""A process that does one job over and over, until it is killed."""

import multiprocessing
import resource
import signal

from devices import CHEAP, PASSPHRASE

from stilltrue import Memory, StilltrueError
from stilltrue.store.database_file import keys

FORKS = multiprocessing.get_context("forkserver")


def work(home, job, name, reports, most_bytes=None):
    """It reports `+word` once that is stored, `?word` before it erases, and `-word` after."""
    keys._COST = CHEAP
    if most_bytes:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        with Memory(home, passphrase=PASSPHRASE) as memory:
            for turn in range(10_000):
                word = f"{name}t{turn}x"
                if job == "import":
                    memory.add([{"text": f"Line {n} of {word}."} for n in range(20)])
                    reports.send(f"+Line 19 of {word}")
                elif job == "lock":
                    memory.unlock() if turn % 2 else memory.lock(PASSPHRASE)
                elif job == "reindex":
                    memory.reindex()
                else:
                    memory.remember(f"I am allergic to {word}.")
                    reports.send(f"+{word}")
                if job == "forget":
                    reports.send(f"?{word}")
                    memory.forget(matching=word)
                    reports.send(f"-{word}")
                elif job == "sync":
                    memory.sync()
                reports.send(".")
    except StilltrueError as error:
        reports.send(f"!{error}")


class Worker:
    def __init__(self, home, job, name, most_bytes=None):
        self.pipe, theirs = FORKS.Pipe(duplex=False)
        self.process = FORKS.Process(target=work, args=(home, job, name, theirs, most_bytes))
        self.process.start()
        theirs.close()
        self.reports = []

    def turn(self):
        """Waits for one more to end."""
        self.reports.append(self.pipe.recv())
        while self.reports[-1][0] not in ".!":
            self.reports.append(self.pipe.recv())

    def kill(self):
        self.process.kill()
        self.process.join()
        while True:
            try:
                self.reports.append(self.pipe.recv())
            except (EOFError, OSError):
                return self.reports
