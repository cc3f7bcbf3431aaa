# Worker processes on this machine. This is what runs when no cluster is named.
kind: local
workers: null    # one for each core, as far as memory allows
memory_gb: 1.5   # reckoned for each worker
