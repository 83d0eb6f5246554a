from itertools import pairwise

from pig_util import outputSchema


@outputSchema("band:chararray")
def band(bid: int) -> str:
    return "high" if bid >= 50 else "low"


@outputSchema("raises:{(amount:int)}")
def raises(bids: list[tuple[int]]) -> list[int]:
    return [after - before for (before,), (after,) in pairwise(bids)]
