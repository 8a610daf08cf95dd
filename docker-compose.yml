# Your agents:        docker compose up
# A simulated fleet:  docker compose -p agents-demo up demo
# Grafana is then at http://127.0.0.1:3000. See docs/install.md.

x-ours: &ours
  build: .
  # Agents' folders are private, so this must be their owner. Set both in .env if yours differ.
  user: "${HOST_UID:-1000}:${HOST_GID:-1000}"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 24

services:
  # Docker would create a missing folder as root, and its agent could then not write there.
  # So this creates them as you, and exits.
  folders:
    <<: *ours
    network_mode: none
    volumes:
      - ~/:/home/agent
    entrypoint:
      - sh
      - -c
      - |
        umask 077
        cd && test -w . && mkdir -p "$$@" && ls "$$@" >/dev/null && exit
        echo "User $$(id -u) cannot use your agents' folders. Set HOST_UID and HOST_GID in .env: see docs/install.md." >&2
        exit 1
      - folders
    command:
      # Generated: folders. Refresh with: npm run generate
      - .claude/projects
      - .claude/sessions
      - .codex/sessions
      - .codex/archived_sessions
      - .copilot/session-state
      - .gemini/tmp
      - .cache/.gemini/tmp
      - .pi/agent/sessions
      - .qwen/projects
      - .stella/sessions
      # End of generated
    healthcheck:
      disable: true

  collector:
    <<: *ours
    command: [serve, --config, /config/collector.yml]
    depends_on:
      folders:
        condition: service_completed_successfully
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./deploy/compose:/config:ro
      - collector-state:/state
      # Not the agents' whole homes, which hold their logins.
      # Generated: mounts. Refresh with: npm run generate
      - ~/.claude/projects:/home/agent/.claude/projects:ro
      - ~/.claude/sessions:/home/agent/.claude/sessions:ro
      - ~/.codex/sessions:/home/agent/.codex/sessions:ro
      - ~/.codex/archived_sessions:/home/agent/.codex/archived_sessions:ro
      - ~/.copilot/session-state:/home/agent/.copilot/session-state:ro
      - ~/.gemini/tmp:/home/agent/.gemini/tmp:ro
      - ~/.cache/.gemini/tmp:/home/agent/.cache/.gemini/tmp:ro
      - ~/.pi/agent/sessions:/home/agent/.pi/agent/sessions:ro
      - ~/.qwen/projects:/home/agent/.qwen/projects:ro
      - ~/.stella/sessions:/home/agent/.stella/sessions:ro
      # End of generated
    # For `backfill`, when it is run in this container.
    tmpfs: [/tmp]
    restart: unless-stopped

  # Runs in place of the collector, under its name and port, so Prometheus has no target that is down.
  demo:
    <<: *ours
    profiles: [demo]
    command: [demo, --config, /config/collector.yml, --listen, "0.0.0.0:9464"]
    depends_on: [grafana]
    networks:
      default:
        aliases: [collector]
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./deploy/compose:/config:ro
    tmpfs: [/tmp]

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/config/deploy/compose/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # All of last month, on the last day of this one.
      - --storage.tsdb.retention.time=62d
      - --web.external-url=http://127.0.0.1:9090
    depends_on: [alertmanager]
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./alerts:/config/alerts:ro
      - ./deploy:/config/deploy:ro
      - prometheus-data:/prometheus
    healthcheck:
      <<: *often
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.34.0
    command:
      - --config.file=/config/deploy/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy:/config/deploy:ro
      - alertmanager-data:/alertmanager
    healthcheck:
      <<: *often
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9093/-/ready"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.0
    environment:
      # There is no account, and so no password. Anyone on this host may look.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./dashboards:/etc/grafana/dashboards:ro
      - ./deploy/compose/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/compose/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana-data:/var/lib/grafana
    healthcheck:
      <<: *often
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]
    restart: unless-stopped

volumes:
  collector-state:
  prometheus-data:
  alertmanager-data:
  grafana-data:
