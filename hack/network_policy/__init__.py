"""Enforces NetworkPolicy on the native cluster, for IPv4, with iptables."""
