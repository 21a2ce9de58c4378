"""Writes a seeded log of users' events with items, about half of which are repeats.

Usage: event_log.py EVENT_COUNT OUTPUT
"""

import sys

import numpy as np
import pandas as pd

EVENTS_PER_USER, EVENTS_PER_ITEM, SECONDS_PER_EVENT = 50, 200, 3
COMMUNITY_COUNT, START_TIME = 100, 1_700_000_000


def main(event_count: int, path: str) -> None:
    rng = np.random.default_rng(0)
    user_count, item_count = event_count // EVENTS_PER_USER, event_count // EVENTS_PER_ITEM
    users = (user_count * rng.random(event_count) ** 2).astype(int)
    # A user's taste drifts: it is a skewed choice among items that depend on the user and on the period.
    periods = (4 * np.arange(event_count) // event_count + users) // 3
    choices = rng.geometric(0.1, event_count)
    hashes = ((users * 7919 + periods * 104_729 + choices * 1_299_709) % 1_000_003) / 1_000_003
    items = (item_count // COMMUNITY_COUNT * hashes**2).astype(int) * COMMUNITY_COUNT + users % COMMUNITY_COUNT
    times = START_TIME + SECONDS_PER_EVENT * np.arange(event_count)
    pd.DataFrame({"user_id": users, "item_id": items, "timestamp": times}).to_csv(path, index=False)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
