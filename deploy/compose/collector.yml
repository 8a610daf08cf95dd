# The collector's config inside Compose. Yours to edit: docs/configuration.md lists every key.
listen: 0.0.0.0:9464
state_dir: /state/collector
prometheus_url: http://prometheus:9090
# A container cannot see the host's processes.
watch_processes: false
# The host's requests arrive from Docker's gateway, which may be in any private range.
# That hides who is asking: set token_file on a shared host, and before you publish the port beyond loopback.
trusted_networks: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]
