# Yours to edit. "agent-state-metrics generate" replaces this file only with --force.
- targets:
    - 127.0.0.1:9464
