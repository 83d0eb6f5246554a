"""Functions through which test.py watches tasks and holds them up. They leave marks in the working folder."""
from __future__ import annotations

import os
import random
import time
from collections.abc import Callable
from pathlib import Path


def wait_until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)


def on_both_workers(number: int) -> bool:
    """Lets no task end before each worker has begun one, and notes each time that every thousandth row is read."""
    if number % 1000 == 0:
        Path(f"worker-{os.environ['SPARK_LOCAL_HOSTNAME']}").touch()
        wait_until(lambda: len(list(Path().glob("worker-*"))) == 2)
        with open("read", "a") as log:
            log.write(f"{number}\n")
    return True


def gate(_number: int) -> bool:
    if not os.path.exists("open"):
        Path("waiting").touch()
        wait_until(Path("open").exists)
    return True


def straggle(number: int, name: str) -> bool:
    """The first attempt that comes to one row never gets past it."""
    if number == 500:
        try:
            Path(name).touch(exist_ok=False)
        except FileExistsError:
            return True
        wait_until(lambda: False)
    return True


def unrepeatable(_number: int) -> str:
    return str(random.SystemRandom().randrange(1000))


def own_path(_number: int) -> str:
    return own_path.__code__.co_filename
