# Addresses of the native cluster. Its /16 is routed from the host to the node while it is up.
# shellcheck shell=bash disable=SC2034
NET=10.$((210 + CLUSTER_ID))
HOST_IP=$NET.0.1
NODE_IP=$NET.0.2
PODS=$NET.1.0/24
SERVICES=$NET.128.0/20
API_IP=$NET.128.1
API_PORT=$((16443 + CLUSTER_ID))
