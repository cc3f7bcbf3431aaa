"""Stands in for a Kubernetes cluster's DNS in each Python process that has it on PYTHONPATH."""

import os
import socket

_getaddrinfo = socket.getaddrinfo


def getaddrinfo(host, *arguments, **options):
    if "-scheduler.default" in str(host):
        host = os.environ["SCHEDULER_POD_ADDRESS"]
    return _getaddrinfo(host, *arguments, **options)


socket.getaddrinfo = getaddrinfo
