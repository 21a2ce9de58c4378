"""A Ray cluster of a head and two worker nodes, on loopback only. Import this before Ray."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

# Despite its name, the second variable restricts Ray to loopback on every operating system.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

NODE_OPTIONS: dict[str, Any] = {
    "node_ip_address": "127.0.0.1",
    "object_store_memory": 500 << 20,
    "include_dashboard": False,
}
# A node needs one CPU for its worker and one for read tasks.
CPUS_PER_NODE = 2


@contextmanager
def local_cluster() -> Iterator[Any]:
    import ray
    from ray.cluster_utils import Cluster

    # Ray creates its sockets in this directory, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as home, mock.patch.dict(os.environ, HOME=home, RAY_TMPDIR=home):
        # Without this file, Ray queries cloud metadata services, even with usage statistics disabled.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        health_check_config = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        head_options = {**NODE_OPTIONS, "num_cpus": 0, "no_monitor": True, "_system_config": health_check_config}
        cluster = Cluster(initialize_head=True, head_node_args=head_options)
        try:
            for _ in range(2):
                cluster.add_node(**NODE_OPTIONS, num_cpus=CPUS_PER_NODE)
            ray.init(address=cluster.address, logging_level=logging.WARNING)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
